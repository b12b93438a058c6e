"""What ONNX's schemas say about each version of each standard operator, read on first use."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import cast

from onnx import AttributeProto, defs
from xdsl.ir import Attribute

from siloom.dialects.onnx.attributes import ELEMENT_TYPE, attribute_from_proto, has_kind, kind_name
from siloom.dialects.onnx.types import NONE, type_name

_Option = defs.OpSchema.FormalParameterOption


@dataclass(frozen=True)
class Formal:
    """An operand or result of an operator."""

    name: str
    optional: bool
    variadic: bool
    variable: str | None
    """The type variable that it shares with others, if they must agree."""
    allowed: frozenset[str]


@dataclass(frozen=True)
class AttributeSpec:
    kind: int
    required: bool
    default: Attribute | None


@dataclass(frozen=True, eq=False)
class Signature:
    """One version of one operator."""

    schema: defs.OpSchema
    domain: str
    op_type: str
    version: int

    @cached_property
    def is_newest(self) -> bool:
        return self is newest(self.domain, self.op_type)

    @cached_property
    def inputs(self) -> tuple[Formal, ...]:
        return tuple(map(_formal, self.schema.inputs))

    @cached_property
    def outputs(self) -> tuple[Formal, ...]:
        return tuple(map(_formal, self.schema.outputs))

    @cached_property
    def attributes(self) -> dict[str, AttributeSpec]:
        specs = {}
        for name, attribute in sorted(self.schema.attributes.items()):
            kind = _kind(attribute)
            if (self.op_type, name, kind) == ("Cast", "to", AttributeProto.INT):
                kind = ELEMENT_TYPE
            if kind != AttributeProto.GRAPH:
                default = attribute_from_proto(attribute.default_value, kind) if attribute.default_value.type else None
                specs[name] = AttributeSpec(kind, attribute.required, default)
        return specs

    @cached_property
    def regions(self) -> tuple[str, ...]:
        """The names of the graph attributes, in the order of the op's regions."""
        names = sorted(name for name, a in self.schema.attributes.items() if _kind(a) == AttributeProto.GRAPH)
        return ("then_branch", "else_branch") if self.op_type == "If" else tuple(names)

    def complaint(
        self, operands: Sequence[Attribute], results: Sequence[Attribute], attributes: Mapping[str, Attribute]
    ) -> str | None:
        """The first rule of this version that an op with these types and attributes breaks, if any."""
        for name, attribute in attributes.items():
            if name not in self.attributes:
                return f"it has no attribute {name!r}; its attributes are: {', '.join(self.attributes) or 'none'}"
            if not has_kind(attribute, kind := self.attributes[name].kind):
                return f"attribute {name!r} must be of kind {kind_name(kind)}"
        for name, spec in self.attributes.items():
            if spec.required and name not in attributes:
                return f"attribute {name!r} is required"
        bound: dict[str, tuple[str, str]] = {}
        return _check("operand", self.inputs, operands, bound, self.schema.min_input) or _check(
            "result", self.outputs, results, bound, self.schema.min_output
        )


def _kind(attribute: defs.OpSchema.Attribute) -> int:
    return int(cast(int, attribute.type))


def _formal(parameter: defs.OpSchema.FormalParameter) -> Formal:
    variadic = parameter.option == _Option.Variadic
    shared = parameter.is_homogeneous and "(" not in parameter.type_str
    # ONNX spells the values of a map both as `float` and as `tensor(float)`.
    allowed = frozenset(re.sub(r", ?tensor\((\w+)\)", r",\1", name).replace(" ", "") for name in parameter.types)
    optional = parameter.option == _Option.Optional
    return Formal(parameter.name, optional, variadic, parameter.type_str if shared else None, allowed)


def formal_at(formals: Sequence[Formal], index: int) -> Formal | None:
    """The formal that describes the value at `index`: a variadic one stands for all from its place on."""
    if index < len(formals):
        return formals[index]
    return formals[-1] if formals and formals[-1].variadic else None


def _check(
    role: str, formals: Sequence[Formal], types: Sequence[Attribute], bound: dict[str, tuple[str, str]], fewest: int
) -> str | None:
    for index, type_ in enumerate(types):
        formal = formal_at(formals, index)
        if isinstance(type_, type(NONE)):
            if formal is None or formal.optional or formal.variadic:
                continue
            return f"{role} {formal.name!r} is required"
        if formal is None:
            return f"it takes at most {len(formals)} {role}s, but has {len(types)}"
        if (name := type_name(type_)) is None:
            continue
        if name not in formal.allowed:
            return f"{role} {formal.name!r} cannot be {name}; it may be {describe_types(formal.allowed)}"
        if formal.variable and (first := bound.setdefault(formal.variable, (formal.name, name)))[1] != name:
            return f"{first[0]!r} and {formal.name!r} must have one element type, but are {first[1]} and {name}"
    for formal in formals[len(types) : fewest]:
        if not formal.optional:
            return f"{role} {formal.name!r} is required"
    return None


def describe_types(allowed: frozenset[str]) -> str:
    """A set of type names in short: `tensor(float)` and `tensor(int8)` become `tensor(float, int8)`."""
    groups: dict[str, list[str]] = {}
    for name in sorted(allowed):
        container, _, element = name.rstrip(")").rpartition("(")
        groups.setdefault(container, []).append(element)
    return " or ".join(f"{key}({', '.join(names)}{')' * (key.count('(') + 1)}" for key, names in groups.items())


@cache
def signatures() -> dict[tuple[str, str], tuple[Signature, ...]]:
    """Each operator's versions, oldest first, by domain and name."""
    found: dict[tuple[str, str], list[Signature]] = {}
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: (s.domain, s.name, s.since_version)):
        if schema.domain == "" or schema.domain.startswith("ai.onnx."):
            signature = Signature(schema, schema.domain, schema.name, schema.since_version)
            found.setdefault((schema.domain, schema.name), []).append(signature)
    return {key: tuple(versions) for key, versions in found.items()}


def newest(domain: str, op_type: str) -> Signature:
    """An operator's last version, leaving aside one that only marks its removal."""
    *older, last = signatures()[domain, op_type]
    return older[-1] if last.schema.deprecated and older else last


def in_opset(domain: str, op_type: str, opset: int) -> Signature | None:
    """The version of an operator that an opset holds."""
    return next((s for s in reversed(signatures().get((domain, op_type), ())) if s.version <= opset), None)


def older_version_for(
    own: Signature, operands: Sequence[Attribute], results: Sequence[Attribute], attributes: Mapping[str, Attribute]
) -> Signature | None:
    """The older version that an op must mean, if it fits one and has attributes that its own version lacks.

    onnx-mlir leaves `broadcast` on a plain `onnx.Mul`, and its earlier text has `axes` on `onnx.ReduceMean`. Taken for
    annotations, as MLIR takes any unknown attribute, they would leave an op that silently computes something else.
    """
    if attributes.keys() <= own.attributes.keys():
        return None
    older = (other for other in reversed(signatures()[own.domain, own.op_type]) if other.version < own.version)
    return next((other for other in older if other.complaint(operands, results, attributes) is None), None)


@cache
def newest_opsets() -> dict[str, int]:
    """The newest opset of each standard domain."""
    opsets: dict[str, int] = {}
    for (domain, _), versions in signatures().items():
        opsets[domain] = max(opsets.get(domain, 1), versions[-1].version)
    return opsets
