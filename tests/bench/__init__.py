"""Signoff and the libraries that it replaces, measured side by side. Run it with: make bench

`workload` says what is asked, and the `contenders` each do it in a process of their own, timed by
`trials`. A `deployment` is the real commands. The `measures` turn both into rows of the `report`.
Only `internals` calls into Signoff's engine and store, and `first_internals` into those of the
first of the `releases`, which is a contender too. `soak` is a command of its own.
"""
