"""Probes of BERT's layers, fitted on UD English's development file and scored on its test file.

python benchmarks/language_probes.py [EVERY_NTH_SENTENCE]
"""

import sys

from language_data import BERT, DATA

import neurosym as ns


def main(every=2):
    fitting, test = (
        ns.load_sentences(DATA / f"ud-english-ewt/en_ewt-ud-{part}.conllu")[::every]
        for part in ("dev", "test")
    )
    print([(len(part), sum(len(s.spans) for s in part)) for part in (fitting, test)])
    table = ns.probe_layers(BERT, fitting, test, layers=[-1, 1, 3, 5, 7]).table
    print(table.drop(columns="name").sort_values(["level", "task", "layer"]).round(3).to_string())


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
