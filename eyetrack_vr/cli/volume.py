"""`eyetrack-vr volume`: the table of Elmadjian et al. (2018), with our estimators beside theirs."""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from eyetrack_vr.benchmarking.volume import published, report, trials
from eyetrack_vr.benchmarking.volume.dataset import User, read_dataset
from eyetrack_vr.benchmarking.volume.report import ByUser
from eyetrack_vr.benchmarking.volume.trials import OURS, Estimator, on_planes, planes_of
from eyetrack_vr.errors import InputError


def planes(text: str) -> list[float]:
    return sorted({float(word) for word in text.split(",")})


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", type=Path, help="elmadjian2/3D_gaze_dataset: its folder, or a zip or tar archive")
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="for the predictions and the plot")
    parser.add_argument(
        "--test-planes",
        type=planes,
        default="0.75,1.75,2.75",
        metavar="M,M",
        help="depths to test on (default: %(default)s, as in the paper)",
    )
    parser.add_argument(
        "--cross-validate", action="store_true", help="also score training targets, leaving out positions and planes"
    )


def _test(estimator: Estimator, users: list[User], plane_count: int | None = None) -> ByUser:
    results = {}
    for user in users:
        planes_m = planes_of(user.training)
        training = on_planes(user.training, trials.spread_planes(planes_m, plane_count or len(planes_m)))
        results[user.number] = trials.predict(estimator, training, user.testing)
    return results


def _read(dataset: Path, test_planes_m: list[float]) -> list[User]:
    users = read_dataset(dataset)
    for user in users:
        if not user.training:
            raise InputError(f"User {user.number} has no training targets.")
        if absent := set(test_planes_m) - set(planes_of(user.testing)):
            found = ", ".join(map(str, planes_of(user.testing))) or "none"
            raise InputError(f"User {user.number} has no test plane at {min(absent):g} m. Its test planes: {found}.")
        user.testing = on_planes(user.testing, test_planes_m)
    return users


def _print_tables(users: list[User], results: dict[str, ByUser]) -> None:
    print(f"Real eyes. Mean (sd) over {len(users)} users of each user's mean error.")
    print(report.heading("Test targets"))
    for name, plain in (("geometric", published.geometric), ("regression", published.regression)):
        print(report.paper_row(name))
        print(report.row(f"{name}, the paper's method run here", _test(plain, users)))
        print(report.row(f"{name}, ours", results[name]))

    print(report.heading("Ours, by test plane"))
    for name, by_user in results.items():
        for plane_m in planes_of(users[0].testing):
            chosen = {user: [one for one in own if one.target.plane_m == plane_m] for user, own in by_user.items()}
            print(report.row(f"{name}, {plane_m:g} m", chosen))

    print(report.heading("Ours, by number of training planes"))
    most = max(len(planes_of(user.training)) for user in users)
    for name, estimator in OURS.items():
        for count in range(1, most + 1):
            print(report.row(f"{name}, {count}", results[name] if count == most else _test(estimator, users, count)))


def _print_cross_validation(users: list[User]) -> None:
    print(report.heading("Ours, on training targets left out"))
    for name, estimator in OURS.items():
        for label, scheme in (
            ("grid positions", trials.leave_positions_out),
            ("whole planes", trials.leave_planes_out),
        ):
            print(report.row(f"{name}, {label}", {user.number: scheme(estimator, user) for user in users}))


def run(arguments: argparse.Namespace) -> int:
    users = _read(arguments.dataset, arguments.test_planes)
    # The matrices are small: on a busy machine, more threads only wait for each other.
    with threadpool_limits(1):
        results = {name: _test(estimator, users) for name, estimator in OURS.items()}
        for name, by_user in results.items():
            report.write_predictions(arguments.out / f"{name}.csv", by_user)
        report.plot_top_down(arguments.out / "top_down.png", results)
        _print_tables(users, results)
        if arguments.cross_validate:
            _print_cross_validation(users)
    print(f"\nWrote geometric.csv, regression.csv and top_down.png to {arguments.out}")
    return 0
