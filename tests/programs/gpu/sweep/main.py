"""Runs other people's kernels on large, uneven inputs, in several processes, for `warpcount check` to compare.

Each group of cases is a module whose `cases()` yields names and functions. Its workers share the cases out by creating
a file for each, in which they then write how it went. A worker that a kernel has killed is replaced.
"""

import argparse
import concurrent.futures
import importlib
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# How many processes work on each group.
WORKERS = {"operators": 9, "networks": 2, "products": 1, "sparse": 1, "solvers": 2, "signals": 1}
# The exit status of a worker whose CUDA context a kernel has ruined.
RUINED = 3


def work(group, folder, deadline, pattern):
    module = importlib.import_module(group)
    for name, case in module.cases():
        if not re.search(pattern, f"{group}/{name}"):
            continue
        path = folder / f"{group}:{name}"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        if time.time() > deadline:
            path.write_text("late 0 there was no time left for it")
            continue
        started = time.time()
        try:
            with module.named(f"{group}/{name}"):
                case()
                module.synchronize()
            path.write_text(f"ok {time.time() - started:.2f} ")
        except Exception as error:
            path.write_text(f"failed {time.time() - started:.2f} {error!r:.300}")
            try:
                module.synchronize()
            except Exception:
                sys.exit(RUINED)


def keep_working(group, folder, deadline, pattern):
    """Gives whether the group's last worker ended in order."""
    command = [sys.executable, __file__, "--only", pattern, "--worker", group, folder, str(deadline)]
    while (status := subprocess.run(command).returncode) == RUINED:
        pass
    return status == 0


def run_program(path):
    return subprocess.run([path], stdout=subprocess.DEVNULL).returncode == 0


def summarize(folder, shows_times):
    """Gives whether every case ran."""
    outcomes = {path.name: (path.read_text() or "failed 0 its process died").split(" ", 2) for path in folder.iterdir()}
    for name, (outcome, seconds, detail) in sorted(outcomes.items()):
        if outcome == "failed" or shows_times:
            print(f"{outcome} {name} {seconds} s {detail}")
    counts = {kind: sum(outcome == kind for outcome, _, _ in outcomes.values()) for kind in ("ok", "failed", "late")}
    print("sweep: {ok} cases ran, {failed} failed, and {late} were left for lack of time".format(**counts))
    return counts["ok"] == len(outcomes)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="*", help="executables to run beside the cases")
    parser.add_argument("--groups", default=",".join(WORKERS), help="the groups to run")
    parser.add_argument("--only", default="", help="a regular expression for GROUP/CASE")
    parser.add_argument("--seconds", type=float, default=540, help="start no case after this time")
    parser.add_argument("--times", action="store_true", help="print the time of each case")
    parser.add_argument("--worker", nargs=3, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        group, folder, deadline = options.worker
        return work(group, Path(folder), float(deadline), options.only)

    deadline = time.time() + options.seconds
    groups = [group for group in options.groups.split(",") for _ in range(WORKERS[group])]
    with tempfile.TemporaryDirectory() as folder, concurrent.futures.ThreadPoolExecutor(64) as pool:
        jobs = [(group, pool.submit(keep_working, group, folder, deadline, options.only)) for group in groups]
        jobs += [(path, pool.submit(run_program, path)) for path in options.programs]
        broken = [name for name, job in jobs if not job.result()]
        for name in broken:
            print(f"failed {name}: its process ended with an error")
        sys.exit(0 if summarize(Path(folder), options.times) and not broken else 1)


if __name__ == "__main__":
    main()
