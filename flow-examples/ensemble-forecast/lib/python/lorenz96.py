"""Lorenz's 1996 model of weather around a circle of latitude, and a filter that corrects it."""

import math

SIZE = 40
FORCING = 8.0
# In the model's own units of time.
SIX_HOURS = 0.05
OBSERVATION_ERROR = 0.5
# A small ensemble underrates its error, and sees chance correlations between distant places.
INFLATION = 1.05
REACH = 2.5


def tendency(x):
    return [(x[(i + 1) % SIZE] - x[i - 2]) * x[i - 1] - x[i] + FORCING for i in range(SIZE)]


def advance(x, steps=1):
    """Integrate for six hours a step, by fourth-order Runge-Kutta."""

    def moved(slope, fraction):
        return [a + fraction * SIX_HOURS * b for a, b in zip(x, slope, strict=True)]

    for _ in range(steps):
        k1 = tendency(x)
        k2 = tendency(moved(k1, 0.5))
        k3 = tendency(moved(k2, 0.5))
        k4 = tendency(moved(k3, 1.0))
        x = moved([mean(k) for k in zip(k1, k2, k2, k3, k3, k4, strict=True)], 1.0)
    return x


def mean(values):
    return sum(values) / len(values)


def ensemble_mean(members):
    return [mean(column) for column in zip(*members, strict=True)]


def distance(x, y):
    """The root-mean-square difference."""
    return math.dist(x, y) / math.sqrt(SIZE)


def assimilate(members, observations):
    """A square-root ensemble Kalman filter that takes one observation at a time."""
    centre = ensemble_mean(members)
    offsets = [[INFLATION * (x[i] - centre[i]) for i in range(SIZE)] for x in members]
    for site, observed in enumerate(observations):
        local = [offset[site] for offset in offsets]
        variance = sum(value**2 for value in local) / (len(members) - 1) + OBSERVATION_ERROR**2
        surprise = observed - centre[site]
        damping = 1 / (1 + OBSERVATION_ERROR / math.sqrt(variance))
        for i in range(SIZE):
            separation = min(abs(i - site), SIZE - abs(i - site))
            pairs = list(zip(offsets, local, strict=True))
            covariance = sum(offset[i] * value for offset, value in pairs) / (len(members) - 1)
            gain = math.exp(-0.5 * (separation / REACH) ** 2) * covariance / variance
            centre[i] += gain * surprise
            for offset, value in pairs:
                offset[i] -= damping * gain * value
    return [[centre[i] + offset[i] for i in range(SIZE)] for offset in offsets]
