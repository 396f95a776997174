"""Seals what is appended to the record, so that a later change to it shows.

Each journal is a hash chain, and so is the operators' log. The links need no key, and neither
erasing nor rekeying changes them. Only a chain's head is signed.
"""
