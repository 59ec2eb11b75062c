import argparse
from pathlib import Path

from bench import report
from bench.results import REPORTS

parser = argparse.ArgumentParser(description=report.__doc__)
parser.add_argument("--folder", type=Path, default=REPORTS)
report.write_report(parser.parse_args().folder)
