title: Fingerprinting methods on public surveys
benchmark: [ujiindoorloc, tut6, tut3, tut1, lib1, dsi1, ipin2016, cetc331]
