dataset: mannheim
access_points: ../mannheim/access_points.csv
title: 'Locating by Wi-Fi at the University of Mannheim: which access points, and
  which method?'
question: This floor has six access points, but seven MAC addresses are heard well.
  Should the system use e1:c0, dd:cd or both, and does weighting the neighbours help?
most_heard: 7
explore:
  points:
  - - 2.0
    - 12.0
  - - 24.0
    - 4.0
  compare:
  - e1:c0
  - dd:cd
average: true
fold_file: ../mannheim/study_folds.csv
criterion: sse
protocol: corrected
knn:
  headings: 3
  metric: euclidean
  representation: positive
  weights: uniform
configurations:
  e1:c0:
    drop:
    - dd:cd
  dd:cd:
    drop:
    - e1:c0
  both: {}
  both, weighted:
    weights: inverse
  both, Manhattan:
    metric: manhattan
references:
- 'Conant. Case Study 2: Real-Time Location System. Quantifying the World, 2020.'
- Nolan and Lang. Data Science in R, chapter 1. 2015.
