"""What is in the tables: pure functions from a vocabulary to words. Nothing here makes logic.

A packer gives a frozen description of a table, and the logic that reads the table is built from
that description alone. Released cores read what released packers wrote, so a packer's versions
are never changed. A new layout is a new function, added to the end of its `Packer`.
"""
