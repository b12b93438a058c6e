"""Decide where a graph needs quantisers.

Hardware computes sums, scales and biases exactly, so most tensors need none, and each one left out is an error not
made. A forward pass works out the form in which hardware would hold each value, and notes each use that cannot take
that form. Uses of one value then share a quantiser, which moves up past whatever only moves or picks elements.
"""

from collections import defaultdict
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from xdsl.dialects.func import FuncOp
from xdsl.ir import Block, Operation, SSAValue

from siloom.dialects.onnx import OnnxOp, Quantiser, constant_value, dtype_of, static_shape
from siloom.transforms.calibration import kinds
from siloom.transforms.calibration.kinds import is_float, kind_of, only_moves, sizes
from siloom.transforms.calibration.masks import above_masks
from siloom.transforms.calibration.sites import Role, Site, Use, raised, separated, sites_reached, uses_of
from siloom.transforms.calibration.spectra import COMPRESSING, power_spectra
from siloom.transforms.calibration.state import kept_states, state_ends
from siloom.transforms.onnx.state import pairs_of


class Form(Enum):
    CONSTANT = auto()
    FIXED = auto()  # a constant that is quantised already
    FLOAT = auto()  # from outside the fabric
    NARROW = auto()  # a quantiser's codes
    LINEAR = auto()  # an exact sum of codes times constants
    BENT = auto()  # a function of a wide value, which has no integer form until it is rounded
    TABLED = auto()  # a function of one narrow value, likewise


class Held(NamedTuple):
    form: Form
    role: Role = Role.PRODUCT  # of the quantiser, if NARROW
    root: SSAValue | None = None  # the argument, if TABLED


class Demand(NamedTuple):
    """A `strict` demand needs a quantiser of its own role. Any other takes whichever the value has anyway."""

    use: Use
    role: Role
    strict: bool


@dataclass
class Plan:
    sites: list[Site]
    weights: list[Use]  # float constants that are multiplied or looked up
    layers: dict[str, list[OnnxOp]]  # by node name, which all the operators made from one node share
    powers: set[SSAValue]  # of a spectrum


def plan_quantizers(function: FuncOp, narrow_logits: bool = False) -> Plan:
    """With `narrow_logits`, softmaxes and rankings read codes and not sums, whose scales they would wire in."""
    planner = _Planner(function, {}, narrow_logits)
    if forks := planner.forks(sites := planner.share_quantizers()):
        planner = _Planner(function, forks, narrow_logits)
        sites = planner.share_quantizers()
    named = {name for site in sites for name in site.layers} | {layer_name(use.op) for use in planner.weights}
    layers: dict[str, list[OnnxOp]] = {}
    for op in planner.nodes:
        if op.node_name in named and planner.computed(op):
            layers.setdefault(op.node_name, []).append(op)
    return Plan(sites, planner.weights, layers, planner.powers)


def layer_name(op: Operation) -> str:
    assert isinstance(op, OnnxOp)
    return op.node_name


class _Planner:
    def __init__(self, function: FuncOp, ports: dict[SSAValue, Site], narrow_logits: bool) -> None:
        self.function, self.ports, self.narrow_logits = function, ports, narrow_logits
        self.held: dict[SSAValue, Held] = {}
        self.demands: dict[SSAValue, list[Demand]] = defaultdict(list)
        self.weights: list[Use] = []
        self.states: list[Site] = []
        self.entries: list[Site] = []
        self.nodes: list[OnnxOp] = []
        self.powers = power_spectra(function)
        self.kept, self.fed_back = kept_states(function), state_ends(function)
        self.on_grid = {value: kept.site.role for kept in self.kept for value in kept.values}
        self.on_grid |= {x.argument: Role.STATE for x in pairs_of(function) if Quantiser.of(x.following.owner)}
        for argument in function.args:
            self.define(argument, Held(Form.FLOAT if is_float(argument) else Form.NARROW))
        self.visit(function.body.block)

    def define(self, value: SSAValue, held: Held) -> None:
        if value in self.on_grid:
            held = Held(Form.NARROW, self.on_grid[value])
        elif held.form is Form.FLOAT and value in self.ports:
            self.entries.append(self.ports[value])
            held = Held(Form.NARROW, self.ports[value].role)
        self.held[value] = held

    def form(self, value: SSAValue) -> Form:
        return self.held[value].form

    def computed(self, op: Operation) -> list[Use]:
        uses = (Use(op, slot) for slot in range(len(op.operands)))
        return [use for use in uses if self.form(use.value) not in (Form.CONSTANT, Form.FIXED)]

    def need_narrow(self, use: Use, role: Role) -> None:
        held = self.held[use.value]
        if is_float(use.value) and not (held.form is Form.NARROW and (held.role <= role or role > Role.TABLE)):
            self.demands[use.value].append(Demand(use, role, strict=role is not Role.TERM))

    def need_linear(self, use: Use, role: Role = Role.TERM) -> None:
        if is_float(use.value) and self.form(use.value) in (Form.FLOAT, Form.BENT, Form.TABLED):
            self.demands[use.value].append(Demand(use, role, strict=False))

    def visit(self, block: Block) -> None:
        for op in block.ops:
            if op.next_op is None:
                if isinstance(block.parent_op(), FuncOp):
                    self.leave_fabric(op)
            elif kind_of(op) == "Scan" and isinstance(op, OnnxOp):
                self.scan(op)
            else:
                held = self.result_of(op)
                for result in op.results:
                    self.define(result, held)
                if isinstance(op, OnnxOp):
                    self.nodes.append(op)

    def result_of(self, op: Operation) -> Held:
        kind, computed = kind_of(op), self.computed(op)
        if not computed and not op.regions:
            fixed = Quantiser.of(op) or any(self.form(x) is Form.FIXED for x in op.operands[:1])
            return Held(Form.FIXED if fixed else Form.CONSTANT)
        if any(static_shape(use.value) is None for use in computed):
            kind = ""  # Only the host handles a shape that depends on the data.
        if kind and Quantiser.of(op):
            return Held(Form.NARROW)
        if kind and (held_exactly := self.spectral(op, computed)):
            return held_exactly
        if kind == "OneHot" and computed == [Use(op, 0)]:
            self.need_linear(computed[0], Role.FINE)
            return Held(Form.NARROW)
        if kind in kinds.PRODUCTS:
            return self.product(op)
        if kind in kinds.POINTWISE:
            return self.pointwise(op, computed)
        if kind in kinds.LOOKUPS and computed == [Use(op, 1)]:
            self.weigh(Use(op, 0))
            return Held(Form.NARROW)
        if kind in kinds.LOOKUPS and computed[0].slot == 0 and not only_moves(op):
            self.need_narrow(computed[0], Role.TERM)
            return Held(Form.LINEAR)
        if kind in kinds.SCATTERS:
            for use in computed:
                self.need_narrow(use, Role.TERM)
            return Held(Form.LINEAR)
        if kind and only_moves(op):
            held = self.held[op.operands[0]]
            return Held(Form.BENT) if held.form is Form.TABLED else held
        if kind in kinds.EXTREMES and self.form(op.operands[0]) is Form.NARROW:
            return self.held[op.operands[0]]
        if kind in kinds.EXTREMES or kind == "Concat":
            # Whatever reads this wants it rounded, and that quantiser then moves above it.
            return Held(Form.FLOAT if all(self.form(use.value) is Form.FLOAT for use in computed) else Form.BENT)
        if kind in kinds.SUMS | kinds.NORMALIZATIONS or (kind and kinds.interpolates(op)):
            self.need_narrow(computed[0], Role.TERM)
        elif kind in kinds.SOFTMAXES | kinds.RANKINGS:
            # A ranking of probabilities is taken from their logits.
            if kind in kinds.SOFTMAXES or kind_of(op.operands[0].owner) not in kinds.SOFTMAXES:
                need, role = (self.need_narrow, Role.TERM) if self.narrow_logits else (self.need_linear, Role.FINE)
                need(above_masks(computed[0]), role)
        else:
            self.leave_fabric(op)
            return Held(Form.FLOAT)
        # An approximation is as precise as the quantiser after it, so each gets one, and follows the layer's width.
        return Held(Form.BENT if kind in kinds.SOFTMAXES | kinds.NORMALIZATIONS else Form.LINEAR)

    def spectral(self, op: Operation, computed: list[Use]) -> Held | None:
        """A Fourier transform, or a step from there to the logarithm of its powers. None for any other operator."""
        if op.results[0] in self.powers or (kind_of(op) == "STFT" and computed == [Use(op, 0)]):
            for use in computed:
                if use.value not in self.powers:
                    self.need_narrow(use, Role.SPECTRUM)
            if kind_of(op) == "MatMul":
                self.weigh(Use(op, 1 - computed[0].slot))
            return Held(Form.LINEAR)
        compresses = kind_of(op) in COMPRESSING and computed == [Use(op, 0)] and op.operands[0] in self.powers
        return Held(Form.BENT) if compresses else None

    def leave_fabric(self, op: Operation) -> None:
        for use in self.computed(op):
            if self.form(use.value) is not Form.FLOAT and use not in self.fed_back:
                self.need_linear(use, Role.FINE)

    def weigh(self, use: Use) -> None:
        if self.form(use.value) is Form.CONSTANT and is_float(use.value):
            self.weights.append(use)

    def product(self, op: Operation) -> Held:
        for use in (Use(op, 0), Use(op, 1)):
            if use in self.computed(op):
                self.need_narrow(use, Role.PRODUCT)
            else:
                self.weigh(use)
        return Held(Form.LINEAR)

    def pointwise(self, op: Operation, computed: list[Use]) -> Held:
        kind, first = kind_of(op), self.held[computed[0].value]
        roots = {self.held[use.value].root or use.value for use in computed}
        tabled = any(self.form(use.value) is Form.TABLED for use in computed)
        divides = kind == "Div" and Use(op, 1) in computed
        if len(roots) > 1:
            return self.combine(op, computed)
        if kind in kinds.SMOOTH or divides or tabled or (kind == "Mul" and len(computed) > 1):
            for use in computed:
                if self.form(use.value) is not Form.TABLED and not _ends_in_quantizer(op):
                    self.need_narrow(use, Role.TABLE)
            return Held(Form.TABLED, root=roots.pop())
        if kind == "Cast" and not is_float(op.operands[0]):
            return Held(Form.NARROW if dtype_of(op.operands[0]).itemsize == 1 else Form.FLOAT)
        if kind in kinds.AFFINE or (kind == "Where" and len(computed) == 1):
            uniform = all(np.prod(sizes(x)) == 1 for x in op.operands if x is not computed[0].value)
            stays = first.form is not Form.NARROW or (kind in ("Cast", "Div", "Mul", "Neg") and uniform)
            return first if stays else Held(Form.LINEAR)
        for use in computed:
            if self.form(use.value) is Form.FLOAT:
                self.need_linear(use)
        return Held(Form.BENT)

    def combine(self, op: Operation, computed: list[Use]) -> Held:
        """A pointwise operator of two different tensors."""
        kind, role = kind_of(op), Role.TERM if op.parent_op() is self.function else Role.FINE
        if kind == "Div" and kinds.is_count(op.operands[1]):
            # Hardware divides the exact sums, and rounds once, at the quantiser that whatever reads this asks for.
            self.need_linear(computed[0], role)
            return Held(Form.BENT)
        for use in computed:
            (self.need_linear if kind in ("Add", "Sub", "Where") else self.need_narrow)(use, role)
        held = [self.held[use.value] for use in computed]
        if kind == "Sub" and held[0] == Held(Form.NARROW, Role.STATE) and held[1].form is Form.TABLED:
            # A GRU's state less its candidate is hardly wider than the state. Rounding it would blunt the state.
            return held[0]
        return Held(Form.FLOAT if kind in ("Div", "Pow") else Form.LINEAR)

    def scan(self, op: OnnxOp) -> None:
        body = op.regions[0].block
        end, count = body.last_op, len(op.operands) - op.attr("num_scan_inputs")
        assert end is not None
        for slot, argument in enumerate(body.args):
            if slot < count:
                multiplied = all(kind_of(use.operation) in kinds.PRODUCTS for use in argument.uses)
                self.held[argument] = Held(Form.NARROW, Role.PRODUCT if multiplied else Role.STATE)
            else:
                self.need_linear(Use(op, slot), Role.FINE)
                narrow = self.form(op.operands[slot]) is Form.NARROW
                self.held[argument] = self.held[op.operands[slot]] if narrow else Held(Form.LINEAR)
        self.visit(body)
        self.nodes.append(op)
        rounded: dict[SSAValue, Site] = {}
        for slot, (value, result) in enumerate(zip(end.operands, op.results, strict=True)):
            if slot < count and is_float(value) and not Quantiser.of(value.owner):
                # The first state and all later ones must lie on one grid.
                role, steps = self.held[body.args[slot]].role, sizes(op.operands[count])[0]
                rounded[value] = Site(role, [Use(op, slot)], [layer_name(op)], steps=steps)
                self.states.append(rounded[value])
            if value in rounded:
                rounded[value].readers.append(Use(end, slot))
                self.held[result] = Held(Form.NARROW, rounded[value].role)
            else:
                self.need_linear(Use(end, slot), Role.FINE)
                self.held[result] = self.held[value] if self.form(value) is Form.NARROW else Held(Form.LINEAR)

    def share_quantizers(self) -> list[Site]:
        for site in self.states:
            site.places = list(site.readers)
            end = site.readers[-1]
            # Within the step, the state's other readers take its stored form too.
            site.places += [d.use for d in self.demands[end.value] if d.role > Role.TABLE]
            self.demands[end.value] = [d for d in self.demands[end.value] if d.role <= Role.TABLE]
        sites = [site for value, demands in self.demands.items() for site in self.sites_for(value, demands)]
        order = {op: index for index, op in enumerate(self.function.walk())}
        sites += (kept.site for kept in self.kept)
        return sorted(self.entries + sites + self.states, key=lambda site: min(order[use.op] for use in site.readers))

    def sites_for(self, value: SSAValue, demands: list[Demand]) -> list[Site]:
        if not demands:
            return []
        roles = sorted({d.role for d in demands if d.strict}) or [max(d.role for d in demands)]
        sites = {role: Site(role, [], [], from_outside=self.form(value) is Form.FLOAT) for role in roles}
        if self.form(value) is Form.FLOAT:
            sites = dict.fromkeys(roles, sites[roles[0]])  # A port has one type.
        for demand in demands:
            site = sites[demand.role if demand.strict else roles[-1]]
            site.readers.append(demand.use)
            if demand.strict or not any(d.strict for d in demands):
                site.layers.append(self.owner(demand.use))
        # A skip connection waits in a FIFO, so it takes the narrow form if there is one.
        asked = {demand.use for demand in demands}
        for use in uses_of(value) if demands[0].use.op.parent_op() is self.function else ():
            if use not in asked and kind_of(use.op) in ("Add", "Sub") and len(self.computed(use.op)) > 1:
                sites[roles[-1]].readers.append(use)
        for site in sites.values():
            site.places = raised(site.readers)
        return [part for site in dict.fromkeys(sites.values()) for part in separated(site)]

    def owner(self, use: Use) -> str:
        """The layer that a quantiser counts under: its reader, or for an output, its producer."""
        candidates = (use.op, use.value.owner, use.op.parent_op())
        return layer_name(next(op for op in candidates if isinstance(op, OnnxOp)))

    def forks(self, sites: list[Site]) -> dict[SSAValue, Site]:
        """A port has one type. So a value from outside that would be rounded in two ways is rounded once beforehand."""
        found, through = {}, kinds.AFFINE | kinds.MOVES | kinds.EXTREMES | {"Concat", "Where"}
        for value in (value for value, held in self.held.items() if held.form is Form.FLOAT):
            reached = {use: sites_reached([use], sites, through) for use in uses_of(value)}
            readers, met = [use for use in reached if reached[use]], sites_reached(list(reached), sites, through)
            passed_on = len(readers) == 1 and all(self.form(y) is Form.FLOAT for y in readers[0].op.results)
            if len(met) > 1 and not passed_on:
                layers = [layer for site in met for layer in site.layers]
                found[value] = Site(min(site.role for site in met), readers, layers, readers, from_outside=True)
        return found


def _ends_in_quantizer(op: Operation) -> bool:
    """Whether a chain of functions leads from here to a quantiser of the model's own, and so is exact as it is."""
    while kind_of(op) in kinds.POINTWISE and (user := op.results[0].get_user_of_unique_use()) is not None:
        if sum(constant_value(x) is None for x in user.operands if is_float(x)) > 1:
            return False
        op = user
    return Quantiser.of(op) is not None
