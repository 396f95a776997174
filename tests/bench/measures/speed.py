"""CPU per cycle and the delay after a decision. They share rounds, since they share baselines."""

import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from statistics import median

from tests.bench import meters, thread_times
from tests.bench.contenders import TITLES
from tests.bench.deployment import deploy
from tests.bench.measures import in_turn
from tests.bench.report import Row, compare, number, spread

_CPU_TARGETS = {"langgraph": 0.5, "dbos": 0.8}
_READING_SECONDS = 0.5  # Between a card and its click, so that neither's work rides on the other's.


def measure(lab, options):
    wanted = set(options.measures)
    cycles, decisions = (40, 15) if options.quick else (80, 30)
    sizes = {
        "cycles": cycles * bool(wanted & {"cpu", "deployed"}),
        "decisions": decisions * ("latency" in wanted),
    }
    runners = ["deployed"] * bool(wanted & {"deployed", "latency"})
    if "cpu" in wanted:
        runners += ["signoff", *options.peers]
    else:
        runners += [name for name in options.peers if name == "langgraph"]
    figures = {name: defaultdict(list) for name in runners}
    for round_number in range(options.rounds):
        for name in in_turn(runners, round_number):
            if name == "deployed":
                found = _deployed(lab, options, cycles * ("deployed" in wanted), sizes["decisions"])
            else:
                found = lab.trial(name, "speed", postmaster=lab.postgres.pid, **sizes)
            for key, value in found.items():
                figures[name][key].append(value)
    deployed = figures.pop("deployed", None)
    if "cpu" in wanted:
        yield from _cpu_rows(figures)
    if "deployed" in wanted:
        yield from _deployed_rows(deployed, figures.get("langgraph"), options.load)
    if "latency" in wanted:
        yield from _latency_rows(deployed, figures)


def _deployed(lab, options, cycles, decisions):
    with deploy(lab, "web", "worker") as deployment:
        done, figures = _steadily(deployment, 10, options.load), {}
        if cycles:
            before = _used(lab, deployment, options.profile)
            done += _steadily(deployment, cycles, options.load)
            after = _used(lab, deployment, options.profile)
            figures = {name: (after[name] - before[name]) / cycles for name in after}
        clicked = _one_at_a_time(deployment, decisions)
        deployment.check([*done, *clicked])
        if clicked:
            began = {each.thread_id: each.at for each in deployment.refunds()}
            for name, times in ("latency", deployment.store.decisions()), ("click", clicked):
                figures[name] = median(began[each] - times[each] for each in clicked) * 1000
        return figures


def _steadily(deployment, count, per_second):
    slack, start = deployment.slack, time.monotonic()

    def cycle(index):
        time.sleep(max(0, start + index / per_second - time.monotonic()))
        slack.card(thread_id := slack.ask())
        time.sleep(_READING_SECONDS)
        slack.approve(thread_id)
        slack.answer(thread_id)
        return thread_id

    with ThreadPoolExecutor(32) as people:
        done = list(people.map(cycle, range(count)))
    deployment.wait_until_sent()
    return done


def _one_at_a_time(deployment, count):
    """When each thread's click was sent, to a deployment with nothing else to do."""
    slack, clicked = deployment.slack, {}
    thread_ids = [slack.ask() for _ in range(count)]
    for thread_id in thread_ids:
        slack.card(thread_id)
    for thread_id in thread_ids:
        deployment.wait_until_sent()
        time.sleep(0.05)
        clicked[thread_id] = time.time()
        slack.approve(thread_id)
        slack.answer(thread_id)
    return clicked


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
        else:
            title = f"… against {TITLES[name]} ({parts})"
            yield compare(title, totals["signoff"], totals[name], "ms", _CPU_TARGETS.get(name))


def _deployed_rows(ours, langgraph, load):
    total = _sum(ours, "web", "worker")
    parts = f"{number(median(ours['web']))} + {number(median(ours['worker']))}"
    title = f"CPU per cycle, web + worker, at {load:g} cycles a second"
    yield Row(title, f"{parts} = {spread(total, 'ms')}")
    if langgraph:
        yield compare("… against LangGraph's Python", total, langgraph["python"], "ms", 1.5)
    yield Row("… PostgreSQL, besides", spread(ours["postgres"], "ms"))
    yield Row("… Redis, besides", spread(ours["redis"], "ms"))
    yield Row("… calls to Slack", spread(ours["slack"]))
    by_thread = [name for name in ours if ":" in name and median(ours[name]) >= 0.05]
    for name in sorted(by_thread, key=lambda name: -median(ours[name])):
        yield Row(f"… threads of {name}", spread(ours[name], "ms"))


def _latency_rows(ours, figures):
    yield Row("Decision committed to tool start, through RQ, p50", spread(ours["latency"], "ms"))
    for name, each in figures.items():
        title, target = f"… against {TITLES[name]} in-process", 1.5 if name == "langgraph" else None
        yield compare(title, ours["latency"], each["latency"], "ms", target)
    yield Row("… counted from the click instead", spread(ours["click"], "ms"))
