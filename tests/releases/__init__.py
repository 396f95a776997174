"""What earlier releases stored, which every later one must open and resume.

`python -m tests.releases <name>` adds a record. One that was released is never changed, and
`company` may only grow.
"""
