"""The numbers that all surveys share. `make constants` chooses them on training sets alone."""

# Each kind of evidence has a weight for a single scan with ten independent APs, and the powers by
# which it changes with their number and with the number of scans in an average.
WEIGHTS = {
    "heard": (0.41, -0.57, 0.31),
    "missed": (2.47, -0.17, 0.24),
    "level": (0.43, -0.82, 0.14),
    "pattern": (5.18, 0.6, -0.13),
    "shape": (14.6, 0.7, -0.12),
    "gain": (0.78, -0.81, 0.0044),
}

# Screening the survey
RELUCTANCE = 0.5  # to give a device an offset
ODD = 2.0  # a scan this many times less like its surroundings than usual counts half

# The map
FINEST = 0.6  # metres; the smallest step between cells
LINKS = 10  # neighbours of a point towards which cells are laid
RANGE = 20.0  # metres over which signal strength stays correlated
BANDWIDTH = 0.3  # of the smoothing, as a fraction of the distance to the nearest points
FAINT = 0.01  # an AP that is heard more rarely than this fades to level zero
ROUGHNESS = 0.5  # locating wants this multiple of the roughness that predicts levels best
TURNING_ROUGHNESS = 0.5
WEAKEST = 2.0  # the percentile of the surveyed readings that is level zero
WILD = 30.0  # dB; no surprise in the survey counts for more
FADING = 0.4  # the part of a reading's variance that averaging on the spot removes

# The evidence
AUDIBLE = 8.0  # dB by which a reading at level zero stands out from silence
SWITCHED_OFF = 0.15  # the chance that an AP has gone since the survey
UNEXPECTED = 0.005  # the chance of hearing an AP where the survey never did
STRAY = 0.002  # the chance of a reading that has nothing to do with the place
TOLERANCE = 1.4  # a reading's spread about the map, as a multiple of that in the survey
SELDOM = 0.4  # how fast that spread grows where an AP is seldom heard
LOUDER = 48.0  # dB above a scan's mean at which a reading's say has grown by the root of two
TWINNING = 2.1  # the power of two APs' correlation that they have in common
SHRINKAGE = 0.4  # of the correlations, which rest on few scans
OUTLIER = 6.0  # dB; no reading pulls harder on the gain
GAIN_SPREAD = 8.0  # later scans' gain varies this many times as much as the surveyed ones'

# The estimate
NEARNESS = 3.0  # how firmly cells close to a surveyed point are preferred
SOFTNESS = 16.0  # cells; within this distance the estimate is a mean, and beyond it a median

# The radius
FLATTENING = 2.16  # the evidence is divided by this for the spread
SPREAD_POWER = 0.68  # errors grow more slowly than the spread
UNLIKE_POWER = 0.12  # and they grow as a scan fits worse, as it does once the building has changed
RADIUS = 1.21  # later scans need this multiple of the factor on the spread that held-out ones do
GAP_POWER = 1.47  # that factor grows with the distance to the nearest surveyed point
LEAST = 1.85  # and it is taken to be no smaller
