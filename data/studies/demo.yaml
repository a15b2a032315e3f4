title: Locating by Wi-Fi in a simulated building
simulated: true
average: true
knn: {headings: 3, metric: euclidean, representation: positive}

# The first router has two MACs.
configurations:
  stronger MAC: {drop: ["00:01"]}
  weaker MAC: {drop: ["00:00"]}
  both: {}
