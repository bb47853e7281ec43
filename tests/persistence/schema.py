"""Walks the file's schema, alone or beside a file's JSON, to say which parts the tests reach."""

from elmx.persistence import _fields as kinds
from elmx.persistence._estimator import EstimatorSchema
from elmx.persistence._models import _ESTIMATORS, _STEPS, MODEL

ANY = object()


def _inside(field, node):
    """Each (form, field, key) that `field` holds. A key of None keeps the node."""
    if isinstance(field, kinds.OneOf):
        for name, option in field.options.items():
            if node is ANY or node["type"] == name:
                # A pipeline's step is stored as the estimator alone is.
                yield "" if field.options is _ESTIMATORS else name, option, "value"
    elif isinstance(field, kinds.Optional):
        if node is ANY or node is None:
            yield "absent", kinds.DERIVED, None
        if node is not None:
            yield "present", field.item, None
    elif isinstance(field, kinds.Narrowed):
        is_wide = node is ANY or node["dtype"] == field.wide.dtype.str
        yield "", field.wide if is_wide else field.narrow, None
    elif isinstance(field, kinds.Deflated):
        yield "", field.item, "array" if node is not ANY and "deflated" in node else None
    elif isinstance(field, kinds.Many):
        for index in [0] if node is ANY else range(len(node)):
            yield "item", field.item, index
    elif isinstance(field, kinds.Fields):
        for name, item in field.fields.items():
            yield name, item, name
    elif isinstance(field, kinds.Record):
        yield "", _STEPS if field is MODEL.options["Pipeline"] else field.fields, None
    elif inner := getattr(field, "item", None) or getattr(field, "parts", None):
        yield "", inner, None


def walk(parent=ANY, key="model", field=MODEL, place=()):
    """Each (place, field, parent, key), where ``parent[key]`` is the JSON of a value.

    A place is the innermost record's name and the fields and forms that lead on from it. Without
    a file's header as `parent`, this gives every place that the schema has. An empty array counts
    for nothing.
    """
    node = ANY if parent is ANY else parent[key]
    if isinstance(node, dict) and 0 in node.get("shape", ()):
        return
    yield place, field, parent, key
    if isinstance(field, kinds.Record):
        place = ("estimator" if isinstance(field, EstimatorSchema) else field.cls.__name__,)
    for form, inner, step in _inside(field, node):
        within = (parent, key) if step is None or node is ANY else (node, step)
        yield from walk(*within, inner, (*place, form) if form else place)


def places(header=ANY):
    return {place for place, *_ in walk(header)}
