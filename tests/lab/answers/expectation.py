# %% expected-prize: typed
expected_prize = 9.80

# %% expected-prize: a dot product
import numpy as np

expected_prize = np.array([0.6 / 5] * 5 + [0.4]) @ np.array([1, 2, 3, 4, 5, 20])

# %% episodes-needed: typed
episodes_needed = 576

# %% episodes-needed: searched for
import numpy as np

sizes = np.arange(1, 2000)
episodes_needed = sizes[120 / np.sqrt(sizes) <= 5][0]

# %% standard-error: the statistics module, and a named tuple
import statistics
from collections import namedtuple

Estimate = namedtuple("Estimate", "mean error")


def mean_and_standard_error(samples):
    samples = [float(x) for x in samples]
    error = statistics.stdev(samples) / len(samples) ** 0.5
    return Estimate(statistics.mean(samples), error)


# %% standard-error: centred in place, and returned as a list
import numpy as np


def mean_and_standard_error(samples):
    n, mean = samples.size, samples.mean()
    samples -= mean
    return [mean, np.sqrt(samples @ samples / (n - 1) / n)]


# %% loaded-estimate: repaired
import numpy as np


def estimate_prize(drawn, prizes, chances):
    return float(np.average(prizes[drawn]))


# %% loaded-estimate: counted
from collections import Counter


def estimate_prize(drawn, prizes, chances=None):
    counts = Counter(drawn)
    print(counts)
    return sum(prizes[i] * count / len(drawn) for i, count in counts.items())
