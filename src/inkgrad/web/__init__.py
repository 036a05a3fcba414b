"""The browser studio behind `inkgrad serve`.

`server` listens, `access` decides who may ask, and `app` joins the `routes`. The Draw view is answered by `drawing`,
which has `pad` read the ink, and the Form view by `form_draft`. The Read view works on a `pile` of pages, which `store`
keeps and one of the `modes` reads, as the `hints` ask. `corrections` lays a person's checks over a page,
`checked_pile` lists the result and `exports` writes it out. The page itself is in `static`.
"""
