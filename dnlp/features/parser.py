"""Templates from text. The syntax is Python's, but only the tree is read: nothing is run."""

import ast
import inspect
from collections.abc import Callable, Mapping
from typing import Any

from dnlp.errors import UserError, suggest
from dnlp.features import atoms, templates
from dnlp.features.templates import Template, union

_ATOMS = "word lower folded shape outline case script prefix suffix prefixes suffixes has classes"
_ATOMS += " column cluster gazetteer length rough_length span_shape"
_OPERATIONS = "window ngrams first last before after inside whole"
_NAMES = {name: getattr(atoms, name) for name in _ATOMS.split()}
_NAMES |= {name: getattr(templates, name) for name in _OPERATIONS.split()}


def parse(text: str, functions: Mapping[str, Callable[[str], Any]] | None = None) -> Template:
    """Read `window(word, -2, 2) + suffix(3) * shape[-1]`. `functions` are further atoms."""
    if taken := _NAMES.keys() & (functions or {}).keys():
        raise UserError(f"'{taken.pop()}' is one of dnlp's templates; rename your function.")
    names = _NAMES | {name: atoms.function(f, name) for name, f in (functions or {}).items()}
    try:
        return union([_value(ast.parse(f"(\n{text}\n)", mode="eval").body, names)])
    except (SyntaxError, ValueError, TypeError, RecursionError) as error:
        cause = error.msg if isinstance(error, SyntaxError) else str(error)
        ending = "" if cause.endswith(("?", ".")) else "."
        raise UserError(f"In the template `{' '.join(text.split())}`: {cause}{ending}") from error


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=int() | str() as value):
            return value
        case ast.UnaryOp(op=ast.USub() | ast.UAdd(), operand=ast.Constant(value=int())):
            return ast.literal_eval(node)
        case ast.BinOp(op=ast.Add()):
            addends = []
            while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):  # Sums run long.
                addends.append(node.right)
                node = node.left
            return union(_value(x, names) for x in [node, *reversed(addends)])
        case ast.BinOp(left=left, op=ast.Mult(), right=right):
            return union([_value(left, names)]) * _value(right, names)
        case ast.Subscript(value=template, slice=offset):
            if isinstance(offset, ast.Slice | ast.Tuple):
                raise UserError("for a range of offsets, write window(word, -2, 2)")
            return union([_value(template, names)])[_value(offset, names)]
        case ast.Name(id=name) if isinstance(names.get(name), Template):
            return names[name]
        case ast.Name(id=name):
            return _call(name, [], names)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return _call(name, arguments, names)
    raise UserError(f"`{ast.unparse(node)}` is not a template. Join templates with + or *")


def _call(name: str, arguments: list[ast.expr], names: Mapping[str, Any]) -> Template:
    if name not in names:
        raise UserError(f"unknown name '{name}'. {suggest(name, names)}")
    if isinstance(names[name], Template):
        raise UserError(f"{name} takes no arguments; for an offset, write {name}[-1]")
    if name in ("column", "has", "gazetteer"):  # Their one argument is a name, quoted or not.
        arguments = [ast.Constant(x.id) if isinstance(x, ast.Name) else x for x in arguments]
    signature = inspect.signature(names[name])
    try:
        signature.bind(*arguments)
    except TypeError as error:
        raise UserError(f"write {name}({', '.join(signature.parameters)})") from error
    return names[name](*(_value(argument, names) for argument in arguments))


def import_paths(template: Template) -> dict[str, str]:
    """Where to import the user's functions from, so that the template's text can be parsed."""
    paths: dict[str, str] = {}
    for atom in template.atoms:
        if (compute := atom.users_function) is None:
            continue
        path = (
            f"{getattr(compute, '__module__', 'builtins')}.{getattr(compute, '__qualname__', '<')}"
        )
        if "<" in path or not atom.name.isidentifier() or paths.setdefault(atom.name, path) != path:
            raise UserError(
                f"A saved model must be able to import the feature {atom.name}. "
                "Define it with def at the top of a module, under a name of its own."
            )
    return paths


def split_choices(text: str) -> list[str]:
    """The templates in `a, b(1, 2)`, which a command line means as a sweep or a list."""
    pieces, depth = [""], 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            pieces.append("")
        else:
            pieces[-1] += character
    return [piece.strip() for piece in pieces]
