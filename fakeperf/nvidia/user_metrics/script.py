"""Reads a script's statements into definitions."""

import ast
import math
from dataclasses import replace
from typing import NamedTuple

from fakeperf.core.errors import quote
from fakeperf.nvidia.catalog import Metrics, MetricType, Request, Rollup, Submetric
from fakeperf.nvidia.user_metrics.definitions import (
    Counter,
    Definition,
    Factor,
    Powers,
    Ratio,
    Term,
    Throughput,
    inverse,
    powers,
)
from fakeperf.nvidia.user_metrics.syntax import LOCAL, METHOD, OutsideSubset, ScriptError, dotted_name, parse


class Namespace:
    pass


class HwUnit(NamedTuple):
    number: int


class Dimension(NamedTuple):
    powers: Powers


class Listed(NamedTuple):
    """A table of metrics, by name."""

    metrics: dict[str, "Value"]


Value = Definition | Factor | Namespace | HwUnit | Dimension | Listed | Rollup | float | str
Names = dict[str, Value]


def read_script(script: str, catalog: Metrics, earlier: Names) -> Names:
    """`earlier`, with what the script defines. Raises ScriptError."""
    reader = _Reader(catalog, dict(earlier))
    for statement in parse(script):
        reader.line = statement.lineno
        try:
            reader.read(statement)
        except (RecursionError, OverflowError):
            raise OutsideSubset(reader.line, "an expression or a number of this size") from None
    return {name: value for name, value in reader.names.items() if not name.startswith(LOCAL)}


class _Reader:
    def __init__(self, catalog: Metrics, names: Names) -> None:
        self.names, self.line = names, 0
        self._catalog = catalog
        self._constants: Names = {
            **{f"RollupOp.{rollup.name.lower()}": rollup for rollup in Rollup},
            **{f"HwUnit.{name}": HwUnit(unit) for name, unit in catalog.hw_units().items()},
            **{f"DimUnit.{name}": Dimension(powers([(unit, 1)])) for name, unit in catalog.dim_units().items()},
            "DimUnit.unitless": Dimension(powers()),
        }

    def read(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign([target], expression) if name := dotted_name(target):
                self._assign(name, self._value(expression))
            case ast.Expr(ast.Call(ast.Attribute(owner, method), [argument], [])) if method.startswith(METHOD):
                name = self._visible(dotted_name(owner) or "")
                self._assign(name, self._changed(self._value(owner), method.removeprefix(METHOD), argument))
            case _:
                raise OutsideSubset(self.line, "a statement that defines no metric")

    def _visible(self, name: str) -> str:
        return LOCAL + name if LOCAL + name in self.names else name

    def _assign(self, name: str, value: Value) -> None:
        owner = name.rpartition(".")[0]
        if owner and not isinstance(self.names.get(owner), Namespace):
            raise ScriptError(self.line, f"{quote(owner)} is no namespace")
        if self._catalog.find(name):
            raise ScriptError(self.line, f"{quote(name)} is a predefined metric")
        self.names[self._visible(name)] = value

    def _changed(self, metric: Value, method: str, argument: ast.expr) -> Definition:
        match metric, method, self._value(argument):
            case Counter() as counter, "SetSustainedRate", float(rate):
                return replace(counter, sustained_rate=rate)
            case (Counter() | Ratio() | Throughput()) as described, "SetDescription", str(text):
                return replace(described, description=text)
        raise OutsideSubset(self.line, f"the method {quote(method)} on these values")

    def _value(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(str(text)):
                return text
            case ast.Constant(int(number) | float(number)) if not isinstance(number, bool):
                return float(number)
            case ast.UnaryOp(ast.USub(), operand):
                return self._combined(-1.0, ast.Mult(), self._value(operand))
            case ast.BinOp(left, operator, right):
                return self._combined(self._value(left), operator, self._value(right))
            case ast.Set(items) if all(map(dotted_name, items)):
                return Listed({dotted_name(item) or "": self._value(item) for item in items})
            case ast.Call(ast.Name(function), arguments, []):
                return self._made(function, list(map(self._value, arguments)))
            case _ if name := dotted_name(node):
                return self._named(name)
        raise OutsideSubset(self.line, "this kind of expression")

    def _named(self, name: str) -> Value:
        catalog = self._catalog
        if (value := self.names.get(self._visible(name), self._constants.get(name))) is not None:
            return value
        kind, index = catalog.find(name) or (None, 0)
        if kind is None or catalog.names(kind)[index] != name:
            raise ScriptError(self.line, f"{quote(name)} is not defined")
        if kind is MetricType.RATIO:
            raise OutsideSubset(self.line, f"the use of the predefined ratio {quote(name)}")
        if kind is MetricType.THROUGHPUT:
            return Throughput((name,), (), (index,))
        dimension = powers(catalog.units(Request(kind, index, Rollup.SUM, Submetric.NONE)))
        return Counter({Term(index): 1.0}, catalog.metric(kind, index).hw_unit, dimension, clock=index)

    def _combined(self, left: Value, operator: ast.operator, right: Value) -> Value:
        match left, operator, right:
            case float(a), ast.Add() | ast.Sub(), float(b):
                return a + b if isinstance(operator, ast.Add) else a - b
            case float(a), ast.Mult(), float(b):
                return a * b
            case float(a), ast.Div(), float(b):
                return a / b if b else a * math.inf
            case Counter() as first, ast.Add() | ast.Sub(), Counter() as second:
                return first.plus(second.scaled(Factor(1 if isinstance(operator, ast.Add) else -1)))
            case (Counter() as counter, ast.Mult(), Factor() as by) | (
                Factor() as by,
                ast.Mult(),
                Counter() as counter,
            ):
                return counter.scaled(by)
            case (Counter() as counter, ast.Mult(), float(times)) | (float(times), ast.Mult(), Counter() as counter):
                return counter.scaled(Factor(times))
            case Counter() as counter, ast.Div(), float(divisor) if divisor:
                return counter.scaled(Factor(1 / divisor))
            case Dimension(above), ast.Mult() | ast.Div(), Dimension(other):
                return Dimension(powers(above, other if isinstance(operator, ast.Mult) else inverse(other)))
        raise OutsideSubset(self.line, "arithmetic other than sums of counters and their multiples")

    def _made(self, function: str, arguments: list[Value]) -> Value:
        text = str(arguments.pop()) if arguments and isinstance(arguments[-1], str) else None
        match function, *arguments:
            case ("CreateNamespace",):
                return Namespace()
            case "CounterMetric", Counter() as counter:
                return counter if text is None else replace(counter, description=text)
            case "RatioMetric", Counter() as top, Rollup() as over, Counter() as bottom, Rollup() as under, float(most):
                return Ratio((top, over), (bottom, under), most, text or "")
            case "ThroughputMetric", Listed(metrics):
                return self._throughput(metrics, text or "")
            case "ConstantCounterMetric", HwUnit(unit), float(value), Dimension(dimension):
                return Counter({Term(None): value}, unit, dimension, self._clock_of(unit), value, text or "")
            case "ConversionFactorMetric", float(multiplier), Dimension(dimension):
                return Factor(multiplier, dimension)
            case "RerollUp", Counter() as counter, Rollup() as how, HwUnit(unit) if how in (Rollup.SUM, Rollup.AVG):
                return counter.rerolled(how, unit)
        raise OutsideSubset(self.line, f"{quote(function)} with these arguments")

    def _throughput(self, metrics: dict[str, Value], description: str) -> Throughput:
        counters: dict[int, Counter] = {}
        predefined: list[int] = []
        for name, metric in metrics.items():
            if isinstance(metric, Throughput):
                counters |= {id(counter): counter for counter in metric.counters}
                predefined += metric.predefined
            elif isinstance(metric, Counter):
                counters[id(metric)] = metric
            else:
                raise ScriptError(self.line, f"{quote(name)} is neither a counter nor a throughput")
        return Throughput(tuple(metrics), tuple(counters.values()), tuple(dict.fromkeys(predefined)), description)

    def _clock_of(self, hw_unit: int) -> int:
        counters = range(len(self._catalog.names(MetricType.COUNTER)))
        return next(
            (index for index in counters if self._catalog.metric(MetricType.COUNTER, index).hw_unit == hw_unit), 0
        )
