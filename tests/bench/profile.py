"""Where the Python CPU of an in-process cycle goes."""

import pstats

from tests.bench import peers

_FILE = peers.ROOT / ".venv" / "bench.prof"
# None of these functions calls another, so their shares add up.
_PARTS = {
    "Calls to the model": ("agents/models/model.py", "_post"),
    "SQL statements": ("store/database/kept_connection.py", "execute"),
    "Committing, with the writes that go along": ("sqlalchemy/engine/base.py", "_commit_impl"),
}


def show(lab):
    _FILE.parent.mkdir(exist_ok=True)
    lab.trial("signoff", "trials:profile", cycles=50, file=str(_FILE))
    print("\n50 in-process cycles, by the calling thread's CPU. Saved as .venv/bench.prof.")
    profile = pstats.Stats(str(_FILE))
    shares = {part: _share(profile, *place) for part, place in _PARTS.items()}
    shares["The rest, mostly Signoff's own"] = 1 - sum(shares.values())
    for part, share in shares.items():
        print(f"{share:5.0%}  {part}")
    profile.sort_stats("cumulative").print_stats(r"/(agents|store|jobs)/", 45)
    profile.strip_dirs().sort_stats("tottime").print_stats(25)


def _share(profile, file, function):
    (seconds,) = (
        cumulative
        for (path, _, name), (_, _, _, cumulative, _) in profile.stats.items()
        if path.endswith(file) and name == function
    )
    return seconds / profile.total_tt
