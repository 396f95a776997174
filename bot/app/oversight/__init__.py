"""The use cases of those who look over the work: the console's, and the auditor's."""
