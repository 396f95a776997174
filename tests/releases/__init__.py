"""What earlier releases stored, which every later one must open and resume.

`python -m tests.releases NAME [CASE ...]` records the cases in `thread_cases` and `run_cases`, or
only those named, into a new folder: a plain database, an encrypted one and exported continuations.
Run it with the source that the record is to stand for. A new kind of wait or of journal entry needs
a case, a record of it and a test that resumes it.
A record also holds its seals, a digest of them and its search index.

A record that was released is never changed, and `company` and `integrations` may only grow.
"""
