"""Whether each revision of a signed PDF adds one invisible signature, and does nothing else.

pyHanko's own analysis allows more than that, and follows every path through a tagged PDF, which
takes over a minute for a report with two signatures.
"""

from typing import Any

WIDGET_KEYS = {"/FT", "/T", "/TU", "/Type", "/Subtype", "/F", "/Rect", "/P", "/V"}
FORM_KEYS = {"/Fields", "/SigFlags"}
CATALOG_ADDITIONS = ("/AcroForm", "/Extensions", "/Version")


def only_signatures_added(reader: Any) -> bool:
    """Returns whether that holds for every revision after the first, in a pyHanko reader."""
    known: set[int] = set()
    for revision in range(reader.total_revisions):
        written = {ref.idnum for ref in reader.xrefs.explicit_refs_in_revision(revision)}
        if revision:
            old = reader.get_historical_resolver(revision - 1)
            new = reader.get_historical_resolver(revision)
            freed = reader.xrefs.refs_freed_in_revision(revision)
            if freed or not written & known <= _rewritable(old) or not _adds_one_field(old, new):
                return False
        known |= written
    return True


def _first_page(revision: Any) -> Any:
    return revision.root["/Pages"]["/Kids"].raw_get(0)


def _rewritable(revision: Any) -> set[int]:
    """The objects that signing writes again. The last two hold the names of the programs used."""
    catalog = dict(revision.root.items())
    references = [revision.root_ref, _first_page(revision), catalog.get("/AcroForm")]
    references += [catalog.get("/Metadata"), revision.trailer_view.raw_get("/Info")]
    return {each.idnum for each in references if each is not None}


def _entries(dictionary: Any, *without: str) -> dict[str, str]:
    """Entries as text, in which a reference stays a reference."""
    return {key: repr(value) for key, value in dictionary.items() if key not in without}


def _listed(dictionary: Any, key: str) -> list[Any]:
    """An array's references. The array must be written in place, to be part of its owner."""
    return [each.idnum for each in dictionary.raw_get(key)] if key in dictionary else []


def _adds_one_field(old: Any, new: Any) -> bool:
    form = new.root["/AcroForm"]
    *earlier, added = _listed(form, "/Fields")
    widget = form["/Fields"][len(earlier)]
    old_page = _first_page(old).get_object()
    new_page = _first_page(new).get_object()
    old_fields = _listed(old.root["/AcroForm"], "/Fields") if "/AcroForm" in old.root else []
    return (
        _entries(old.root, *CATALOG_ADDITIONS) == _entries(new.root, *CATALOG_ADDITIONS)
        and _entries(old_page, "/Annots") == _entries(new_page, "/Annots")
        and _listed(new_page, "/Annots") == [*_listed(old_page, "/Annots"), added]
        and earlier == old_fields
        and set(form) <= FORM_KEYS
        and set(widget) <= WIDGET_KEYS
        and not any(widget["/Rect"])
    )
