"""The browser studio behind `inkgrad serve`.

`server` listens, `guard` decides who may ask, and `app` holds the routes. The Draw view is answered by
`drawing`. The Read view works on a `pile` of pages, which `store` keeps, `checks` corrects and `exports`
writes out. The page itself is in `static`.
"""
