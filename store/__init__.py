"""The SQL store. It is the truth: everything else can be lost and rebuilt from it."""
