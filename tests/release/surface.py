"""The installed version's Python names and command line as lines of text, and what breaks them."""

import ast
import dataclasses
import dis
import functools
import importlib
import inspect
import re
import typing

import pydantic
import typer

import shaftnet
import shaftnet._cli
import shaftnet.fmus._slave

PACKAGES = ("core", "adapters", "fmus", "studies", "validation", "reports", "declare")
SLAVES = tuple(f"{n}Slave" for n in ("Network", "Bodies", "Tyres", "Actuators", "Block", "Scene"))
# Classes with no public name are followed one step, and a further step to these results.
FOLLOWED = ("worst", "worst_run", "fit")
# Only shaftnet makes these.
HANDED_OUT = ("fmus.SceneRun", "fmus.SceneState", "declare.Equations", "declare.Formula")
# Its attributes are private, though they have no underscore.
OPAQUE = ("declare.Formula",)


def _is_ours(thing):
    return inspect.isclass(thing) and thing.__module__.startswith("shaftnet")


def _arguments(function, skip=0):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in list(inspect.signature(function).parameters.values())[skip:]
        if not parameter.name.startswith("_")
    ]
    return str(inspect.Signature(parameters)).replace("<factory>", "...")


def _keywords(model):
    fields = (
        name if field.is_required() else f"{name}={field.get_default(call_default_factory=True)!r}"
        for name, field in model.model_fields.items()
    )
    return f"(*, {', '.join(fields)})"


@functools.cache
def members(cls):
    names = set()
    for base in filter(_is_ours, cls.__mro__):
        names |= {*vars(base), *inspect.get_annotations(base)}
        if inspect.isfunction(init := vars(base).get("__init__")):
            names |= {i.argval for i in dis.get_instructions(init) if i.opname == "STORE_ATTR"}
    if issubclass(cls, pydantic.BaseModel):
        names -= {*dir(pydantic.BaseModel)}
    return sorted(name for name in names if not name.startswith("_"))


def _classes_in(hint):
    if _is_ours(hint):
        yield hint
    arguments = typing.get_args(hint)
    for argument in arguments[:1] if typing.get_origin(hint) is typing.Annotated else arguments:
        yield from _classes_in(argument)


def _returned(function):
    hint = inspect.get_annotations(inspect.unwrap(function)).get("return")
    return list(_classes_in(hint))


def _describe_members(path, cls, public, lines):
    """A class with no public name goes by the way to it, so that it may be renamed."""
    is_record = dataclasses.is_dataclass(cls) or issubclass(cls, tuple | pydantic.BaseModel)
    hints = {}
    for base in filter(_is_ours, reversed(cls.__mro__) if is_record else ()):
        hints |= inspect.get_annotations(base)
    for name in () if path in OPAQUE else members(cls):
        member = inspect.getattr_static(cls, name, None)
        held = list(_classes_in(hints.get(name)))
        lines[f"{path}.{name}"] = ""
        if isinstance(member, property):
            held = _returned(member.fget)
        elif inspect.isroutine(member) and name not in hints and callable(getattr(cls, name)):
            method = getattr(cls, name)
            lines[f"{path}.{name}"] = _arguments(method, skip=inspect.isfunction(member))
            held = _returned(method)
        for inner in held:
            is_followed = (cls in public and path != "declare.Equations") or name in FOLLOWED
            if inner not in public and is_followed:
                _describe_members(f"{path}.{name}", inner, public, lines)


def public_things():
    """By their names within shaftnet."""
    things = {}
    for package in PACKAGES:
        module = importlib.import_module(f"shaftnet.{package}")
        things |= {f"{package}.{name}": getattr(module, name) for name in module.__all__}
    return things


def python_names():
    """Each dotted name with its arguments, or with "" if it is not called."""
    things = public_things()
    public = {thing: path for path, thing in things.items() if inspect.isclass(thing)}
    lines = {}
    for path, thing in things.items():
        has_own_init = not inspect.isclass(thing) or inspect.isfunction(thing.__init__)
        is_called = callable(thing) and has_own_init and path not in HANDED_OUT
        lines[path] = _arguments(thing) if is_called else ""
        if inspect.isclass(thing):
            if issubclass(thing, pydantic.BaseModel):
                lines[path] = _keywords(thing)
            for base in thing.__mro__[1:-1]:
                if base in public or base.__module__ == "builtins":
                    lines[f"{path} is a {public.get(base, base.__name__)}"] = ""
            _describe_members(path, thing, public, lines)
        elif callable(thing):
            for inner in _returned(thing):
                if inner not in public:
                    _describe_members(f"{path}.return", inner, public, lines)
    for name in (*shaftnet.__all__, "sweep", "fit"):
        homes = [path for path, thing in things.items() if thing is getattr(shaftnet, name, None)]
        lines |= {f"{name} is {home}": "" for home in homes}
    lines |= {name: "" for name in (*PACKAGES, "__version__") if hasattr(shaftnet, name)}
    lines |= {f"fmus._slave.{name}": "" for name in SLAVES if hasattr(shaftnet.fmus._slave, name)}
    return lines


def _parsed(arguments):
    """The positional names, the keywords, the defaults, and which of * and ** it takes."""
    tree = ast.parse(f"def f{arguments}: pass").body[0].args
    positional = [argument.arg for argument in (*tree.posonlyargs, *tree.args)]
    keyword_only = [argument.arg for argument in tree.kwonlyargs]
    defaults = dict(zip(reversed(positional), reversed(tree.defaults), strict=False))
    defaults |= dict(zip(keyword_only, tree.kw_defaults, strict=True))
    return (
        positional,
        [*positional[len(tree.posonlyargs) :], *keyword_only],
        {name: ast.unparse(default) for name, default in defaults.items() if default},
        {star for star, taken in (("*", tree.vararg), ("**", tree.kwarg)) if taken},
    )


def broken_arguments(old, new):
    """Why a call that `old` took could fail, or mean something else, under `new`."""
    old_positional, old_keywords, old_defaults, old_stars = _parsed(old)
    positional, keywords, defaults, stars = _parsed(new)
    kept = positional if "*" in old_stars else positional[: len(old_positional)]
    if kept != old_positional:
        yield f"the positional arguments were {old_positional}"
    yield from (f"{star} is gone" for star in old_stars - stars)
    yield from (f"{name} is no keyword" for name in old_keywords if name not in keywords)
    for name, default in old_defaults.items():
        if defaults.get(name) != default:
            yield f"the default of {name} was {default}"
    for name in {*positional, *keywords} - {*old_positional, *old_keywords, *defaults}:
        yield f"{name} is new and has no default"


def command_line():
    """Each command, argument, flag and choice, with what is known of it."""
    lines = {}

    def describe(path, command):
        lines[path] = ""
        required, position = [], 0
        for parameter in command.params:
            spellings = [*parameter.opts, *parameter.secondary_opts]
            if parameter.param_type_name == "argument":
                spellings = [f"<{(position := position + 1)}>"]
            first = f"{path} {spellings[0]}"
            is_flag = getattr(parameter, "is_flag", False)
            default = getattr(parameter.default, "value", parameter.default)
            lines[first] = "flag" if is_flag else f"default {default}"
            lines.update({f"{first} is also {other}": "" for other in spellings[1:]})
            usage, _ = parameter.get_help_record(typer.Context(command)) or ("", "")
            for choice in re.findall(r"[\w.-]+(?=\|)|(?<=\|)[\w.-]+", usage):
                lines[f"{first} takes {choice}"] = ""
            if parameter.multiple or parameter.nargs == -1:
                lines[f"{first} repeats"] = ""
            if parameter.required:
                lines[first] = ""
                required.append(spellings[0])
        lines[path] = " ".join(["needs", *required]) if required else ""
        for name, inner in getattr(command, "commands", {}).items():
            describe(f"{path} {name}", inner)

    describe("shaftnet", typer.main.get_command(shaftnet._cli.app))
    return lines
