"""The browser studio behind `inkgrad serve`.

`server` listens, `guard` decides who may ask, and `app` joins the `routes`. The Draw view is answered by `drawing`,
and the Form view by `draft`. The Read view works on a `pile` of pages, which `store` keeps and one of the `modes`
reads, as the `hints` ask. `checks` lays corrections over a page, `review` lists the result and `exports` writes it
out. The page itself is in `static`.
"""
