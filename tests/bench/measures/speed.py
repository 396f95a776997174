"""CPU per cycle and the delay after a decision. They share rounds, since they share baselines."""

from collections import Counter, defaultdict
from functools import partial
from operator import sub
from statistics import median

from tests.bench import loads, meters, releases, thread_times
from tests.bench.accounts import Account
from tests.bench.contenders import FIRST, TITLES
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import Row, compare, number, spread

_CPU_TARGETS = {"dbos": 0.9}
_CROWD = 60


def measure(lab, options):
    wanted = set(options.measures)
    cycles, decisions = (40, 15) if options.quick else (80, 30)
    sizes = {
        "cycles": cycles * bool(wanted & {"cpu", "deployed", "crowd"}),
        "decisions": decisions * ("latency" in wanted),
    }
    deployed = releases.chosen(options) * bool(wanted & {"deployed", "crowd", "latency"})
    libraries = ["signoff", *options.peers] if "cpu" in wanted else {"langgraph"} & {*options.peers}
    served, called = ({name: defaultdict(list) for name in each} for each in (deployed, libraries))
    runners = [(served, name) for name in served] + [(called, name) for name in called]
    for round_number in range(options.rounds):
        for figures, name in in_turn(runners, round_number):
            if figures is served:
                found = _deployed(lab, name, options, cycles, sizes["decisions"])
            else:
                found = lab.trial(name, "trials:speed", postmaster=lab.postgres.pid, **sizes)
            for key, value in found.items():
                figures[name][key].append(value)
    if "cpu" in wanted:
        yield from _cpu_rows(called)
    shapes = {
        "deployed": f"at {options.load:g} cycles a second",
        "crowd": f"{_CROWD} at once, each from another person in another channel",
    }
    for shape, words in shapes.items():
        if shape in wanted:
            of_shape = {
                name: {key[1]: each for key, each in figures.items() if key[0] == shape}
                for name, figures in served.items()
            }
            yield from _deployed_rows(of_shape, called.get("langgraph"), words)
    if "latency" in wanted:
        yield from _latency_rows(served, called)


def _deployed(lab, release, options, cycles, decisions):
    with deploy(lab, "web", "worker", release=release) as deployment:
        done, figures = loads.steady(deployment, 10, options.load, reading=0.5), {}
        shapes = {
            "deployed": (cycles, partial(loads.steady, deployment, cycles, options.load)),
            "crowd": (_CROWD, partial(loads.crowd, deployment, _CROWD)),
        }
        if wanted := [name for name in shapes if name in options.measures]:
            account = Account(deployment, partial(_used, lab, deployment, options.profile))
        for shape in wanted:
            count, load = shapes[shape]
            thread_ids, used = account.bill(load, count / options.load)
            figures |= {(shape, name): amount for name, amount in used.items()}
            done += thread_ids
        clicked = loads.one_at_a_time(deployment, decisions)
        deployment.check([*done, *clicked])
        if clicked:
            began = {each.thread_id: each.at for each in deployment.refunds()}
            for name, times in ("latency", deployment.store.decisions()), ("click", clicked):
                figures[name] = median(began[each] - times[each] for each in clicked) * 1000
        return figures


def _used(lab, deployment, by_thread):
    """Milliseconds of CPU so far, and calls to Slack."""
    seconds = {
        "postgres": meters.family_cpu(lab.postgres.pid),
        "redis": meters.cpu(deployment.redis.process.pid),
    }
    for role in ("web", "worker"):
        (pid,) = deployment.pids(role)
        seconds[role] = meters.cpu(pid)
        if by_thread:
            times = thread_times.read(pid, deployment.folder)
            seconds |= {f"{role}: {name}": used for name, used in times.items()}
    milliseconds = {name: 1000 * used for name, used in seconds.items()}
    return Counter(milliseconds, slack=len(deployment.slack.calls))


def _sum(figures, *names):
    return [sum(each) for each in zip(*(figures[name] for name in names), strict=True)]


def _cpu_rows(figures):
    totals = {name: _sum(each, "python", "postgres") for name, each in figures.items()}
    for name, each in figures.items():
        parts = f"{number(median(each['python']))} + {number(median(each['postgres']))}"
        if name == "signoff":
            title = "CPU per cycle in-process, Python + PostgreSQL"
            yield Row(title, f"{parts} = {spread(totals[name], 'ms')}")
            yield Row(
                "… of which the search index, which no peer keeps", spread(each["index"], "ms")
            )
        else:
            title = f"… against {TITLES[name]} ({parts})"
            yield compare(title, totals["signoff"], totals[name], "ms", _CPU_TARGETS.get(name))
    if "dbos" in totals:
        unindexed = list(map(sub, totals["signoff"], figures["signoff"]["index"]))
        yield compare("… without the search index, against DBOS", unindexed, totals["dbos"], "ms")
        if FIRST in totals:
            yield compare(f"… {FIRST} against DBOS", totals[FIRST], totals["dbos"], "ms")


def _deployed_rows(served, langgraph, shape):
    ours = served["signoff"]
    total = _sum(ours, "web", "worker")
    parts = f"{number(median(ours['web']))} + {number(median(ours['worker']))}"
    title = f"CPU per cycle, web + worker, {shape}"
    yield Row(title, f"{parts} = {spread(total, 'ms')}")
    if langgraph:
        yield compare("… against LangGraph's Python", total, langgraph["python"], "ms", 1.5)
    if FIRST in served:
        first = _sum(served[FIRST], "web", "worker")
        yield compare(f"… against {FIRST}", total, first, "ms")
        if langgraph:
            yield compare(f"… {FIRST} against LangGraph's Python", first, langgraph["python"], "ms")
    yield Row("… PostgreSQL, besides", spread(ours["postgres"], "ms"))
    if FIRST in served:
        yield compare(f"… against {FIRST}'s", ours["postgres"], served[FIRST]["postgres"], "ms")
    yield Row("… Redis, besides", spread(ours["redis"], "ms"))
    yield Row("… calls to Slack", spread(ours["slack"]))
    by_thread = [name for name in ours if ":" in name and median(ours[name]) >= 0.05]
    for name in sorted(by_thread, key=lambda name: -median(ours[name])):
        yield Row(f"… threads of {name}", spread(ours[name], "ms"))


def _latency_rows(served, called):
    ours = served["signoff"]
    yield Row("Decision committed to tool start, through RQ, p50", spread(ours["latency"], "ms"))
    for name, each in called.items():
        title, target = f"… against {TITLES[name]} in-process", 1.2 if name == "langgraph" else None
        yield compare(title, ours["latency"], each["latency"], "ms", target)
    if FIRST in served:
        first = served[FIRST]["latency"]
        yield compare(f"… against {FIRST}, through RQ", ours["latency"], first, "ms")
        if "langgraph" in called:
            yield compare(
                f"… {FIRST} against LangGraph", first, called["langgraph"]["latency"], "ms"
            )
    yield Row("… counted from the click instead", spread(ours["click"], "ms"))
