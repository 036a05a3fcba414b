"""The ways to read a pile, as `inkgrad read` does plainly, with --table and with --form.

Only these modules know what a reading holds. The rest of the studio stores, lists and sends it.
"""
