"""How well events agree with a coder's labels, with each person left out of the choice of thresholds.

    python benchmarks/events.py FOLDER [--out EVENTS_FOLDER]

FOLDER holds PERSON_*.csv in Player's export columns, with a column `label`. Every combination of the thresholds below
is scored once. Each person then gets the combination that is best on the others; `--out` keeps those events.
"""

import argparse
import itertools
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pandas as pd

from eyetrack_vr.analysis.events import find_events_in_blocks
from eyetrack_vr.analysis.gaze_export import headset_samples
from eyetrack_vr.analysis.pursuit import PursuitRules
from eyetrack_vr.analysis.saccades import SaccadeRules
from eyetrack_vr.analysis.segmentation import Rules
from eyetrack_vr.analysis.tables import write_table
from eyetrack_vr.benchmarking.event_scores import figures, tally

SACCADE_CHOICES = {
    "peak_noises": (3.5, 4.0, 4.5),
    "onset_deg_s": (8.0, 14.0, 20.0),
    "amplitude_noises": (0.7, 1.5, 2.2),
    "oscillation_share": (0.4, 0.7, 1.0),
}
PURSUIT_CHOICES = {
    "travel_deg": (0.5, 0.7, 1.0),
    "context_power": (0.0, 0.3, 0.6),
    "still_deg_s": (0.7, 1.0, 1.5),
    "still_s": (0.3, 0.5),
}


def combinations(choices):
    return [dict(zip(choices, values)) for values in itertools.product(*choices.values())]


def saccade_merit(scores):
    return scores["saccade kappa"] + scores["saccade F1"] - scores["onset error, ms"] / 100


class Labelled:
    def __init__(self, folder):
        self.tables = {path: pd.read_csv(path) for path in sorted(folder.glob("*.csv"))}
        self._samples = {path: headset_samples(table) for path, table in self.tables.items()}
        self._tallies = {}

    def events(self, path, rules):
        return find_events_in_blocks([self._samples[path]], None, rules)

    def tally(self, paths, rules):
        for path in (path for path in paths if (path, rules) not in self._tallies):
            labels = self.tables[path].label.to_numpy(str)
            self._tallies[path, rules] = tally(self._samples[path].times_s, labels, self.events(path, rules))
        return sum((self._tallies[path, rules] for path in paths), Counter())

    def best_rules(self, paths):
        saccades = (Rules(SaccadeRules(**one)) for one in combinations(SACCADE_CHOICES))
        rules = max(saccades, key=lambda rules: saccade_merit(figures(self.tally(paths, rules))))
        pursuits = (replace(rules, pursuit=PursuitRules(**one)) for one in combinations(PURSUIT_CHOICES))
        return max(pursuits, key=lambda rules: figures(self.tally(paths, rules))["pursuit kappa"])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--out", type=Path)
    arguments = parser.parse_args()
    labelled, left_out = Labelled(arguments.folder), Counter()
    everyone = list(labelled.tables)
    for _, group in itertools.groupby(everyone, lambda path: path.name.split("_")[0]):
        own = list(group)
        rules = labelled.best_rules([path for path in everyone if path not in own])
        left_out += labelled.tally(own, rules)
        for path in own if arguments.out else ():
            write_table(arguments.out / path.name, labelled.events(path, rules))
    columns = {"each person left out": left_out, "as shipped": labelled.tally(everyone, Rules())}
    print(pd.DataFrame({name: figures(counts) for name, counts in columns.items()}).round(3))
    print("Best on everyone:", labelled.best_rules(everyone))


if __name__ == "__main__":
    main()
