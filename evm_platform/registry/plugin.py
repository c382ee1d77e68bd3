"""The base of every algorithm, and how one is built from a recipe's entry."""

import json
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, Self, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, ValidationError

from evm_platform.base.errors import EvmError, PluginError, explain, suggest
from evm_platform.base.runtime import runtime_cache
from evm_platform.registry.host import OWN_PACKAGE, Host, Registration
from evm_platform.registry.models import Model

T = TypeVar("T")
Spec = str | Mapping[str, Any]
"""A component in a recipe: its name, or a table of `name` and parameters."""


class SettingError(EvmError):
    """A setting is unknown, or its value cannot be used."""

    def __init__(self, message: str, *place: str) -> None:
        """The parts of `place`, which may be dotted or empty, lead to the setting."""
        super().__init__(message)
        self.key = tuple(name for part in place for name in part.split(".") if name)


class Configurable(BaseModel):
    """Immutable, typed parameters. A field whose type is a kind of plugin is filled by name from the registry."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def recipe(self) -> dict[str, Any]:
        """Every parameter, defaults included, as JSON from which `configure` builds the same object."""
        plain = self.model_dump(mode="json", exclude=set(self._nested()))
        return plain | {name: part.recipe() for name, part in self._nested().items()}

    def parts(self, path: str = "") -> Iterator[tuple[str, "Configurable"]]:
        """This object and everything configured inside it, each with its dotted path."""
        yield path, self
        for name, part in self._nested().items():
            yield from part.parts(f"{path}.{name}".lstrip("."))

    def idle(self) -> dict[str, str]:
        """The parameters that have no effect beside the others' values, each with the reason. They cannot be set."""
        return {}

    def _nested(self) -> dict[str, "Configurable"]:
        values = {name: getattr(self, name) for name in type(self).model_fields}
        return {name: value for name, value in values.items() if isinstance(value, Configurable)}


class Plugin(Configurable):
    """An algorithm. Its fields are its parameters; whatever it learns is returned, never kept."""

    kind: ClassVar[str]
    models: ClassVar[tuple[Model, ...]] = ()
    """The weights that it needs, beside those that are its parameters. Load them with `loaded`."""
    self_contained: ClassVar[bool] = False
    """True lets a study reuse its results. It promises that they depend only on its parameters, the files that those
    name, its models, and its package with the libraries that this requires. A subclass must promise it anew.
    """
    _registration: Registration | None = PrivateAttr(default=None)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise PluginError(
                f"{type(self).__name__}.{name} cannot be set, since a plugin is immutable. Load a model where it is "
                "used, with self.loaded(model, onnx_session), and return what fit() learns."
            )
        super().__setattr__(name, value)

    @property
    def registration(self) -> Registration | None:
        return self._registration

    @cached_property
    def model_hashes(self) -> dict[Model, str]:
        """Each of its models, with the SHA-256 that it had when this was first asked."""
        declared = [*self.models, *(getattr(self, name) for name in type(self).model_fields)]
        return {model: model.sha256 for model in declared if isinstance(model, Model)}

    def loaded(self, model: Model, load: Callable[[Path], T]) -> T:
        """What `load` makes of one of its models. It runs at the first call in each process, so call this freely.

        `load` is `onnx_session`, or any function that is defined once, at the top of a module.
        """
        if model not in self.model_hashes:
            raise self.fault(f"loads {model} without declaring it. List it in `models`, or make it a parameter.")
        return _loaded(model, self.model_hashes[model], load)

    @cached_property
    def key(self) -> str:
        """Equal for two objects of one class with the same parameters and models: what a result is cached under."""
        parameters = self.model_dump(mode="json", exclude=set(self._nested()))
        parameters |= {name: getattr(part, "key", None) or part.recipe() for name, part in self._nested().items()}
        parameters |= {f"sha256 of {model.name}": sha256 for model, sha256 in self.model_hashes.items()}
        return f"{type(self).__module__}.{type(self).__qualname__}{json.dumps(parameters, sort_keys=True)}"

    def recipe(self) -> dict[str, Any]:
        return {"name": self._registration.name if self._registration else type(self).__name__} | super().recipe()

    def fault(self, what: str) -> PluginError:
        """An error that blames this plugin; `what` continues the sentence."""
        return PluginError(f"The {self._registration or f'{self.kind} {type(self).__name__}'} {what}")

    def storable(self, state: Any) -> Any:
        """A fitted state, once it is sure to survive saving."""
        if not isinstance(state, dict) or not all(
            isinstance(name, str) and getattr(getattr(array, "dtype", None), "kind", "O") in "biuf"
            for name, array in state.items()
        ):
            raise self.fault("must return its state as a dict of numeric NumPy arrays.")
        return state

    def registered_as(self, registration: Registration) -> Self:
        self._registration = registration
        return self


@runtime_cache
def _loaded(model: Model, sha256: str, load: Callable[[Path], Any]) -> Any:
    if model.sha256 != sha256:
        raise EvmError(f"The model {model.name} was replaced while it was in use. Start again.")
    return load(model.path())


def named(default: Spec, description: str) -> Any:
    """A parameter that is itself a plugin: `detector: Detector = named("sift", "Finds the regions.")`."""
    return Field(default=default, description=description)


P = TypeVar("P", bound=Plugin)
C = TypeVar("C", bound=Configurable)


def load_class(registration: Registration, base: type[P]) -> type[P]:
    """Import a component's class."""
    who = f"The {registration}"
    try:
        found = registration.component.resolve()
    except EvmError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{who} cannot be imported: {error!r}. Reinstall or repair that package.") from error
    offered = [found]
    if isinstance(found, ModuleType):
        offered = [each for each in vars(found).values() if getattr(each, "__module__", None) == found.__name__]
    classes = [each for each in offered if isinstance(each, type) and issubclass(each, base)]
    classes = [each for each in classes if getattr(each, "kind", None) == registration.kind]
    if len(classes) != 1:
        wanted = registration.kind.title() if base is Plugin else base.__name__
        raise PluginError(f"{who} must be exactly one subclass of evm_platform.sdk.{wanted}.")
    (found,) = classes
    if missing := sorted(found.__abstractmethods__):
        raise PluginError(f"{who} must define {', '.join(missing)}.")
    return found


def create(host: Host, base: type[P], spec: Spec, where: str = "") -> P:
    """Build a component of `base`'s kind. `where` is its place in a recipe, for messages."""
    where = where or base.kind
    table = _table(spec)
    if not isinstance(table, Mapping) or not isinstance(table.get("name"), str):
        raise SettingError(f"{where} needs the name of a {base.kind}. `evm plugins list` shows them.", where)
    try:
        registration = host.find(base.kind, table["name"])
    except EvmError as error:
        raise SettingError(str(error), where) from None
    parameters = {key: value for key, value in table.items() if key != "name"}
    return configure(host, load_class(registration, base), parameters, where).registered_as(registration)


def configure(host: Host, model: type[C], table: Mapping[str, Any], where: str = "") -> C:
    """Validate a table against a model, building the components that it names."""
    if not isinstance(table, Mapping):
        raise SettingError(f"{where} is a table of settings. {suggest('', model.model_fields)}", where)
    if unknown := [key for key in table if key not in model.model_fields]:
        hint = suggest(unknown[0], model.model_fields)
        names = " or ".join(f"'{name}'" for name in unknown)
        raise SettingError(f"{where or 'A method'} has no setting {names}. {hint}", where, unknown[0])
    if missing := [name for name, field in model.model_fields.items() if field.is_required() and name not in table]:
        raise EvmError(f"{f'{where}.' if where else ''}{missing[0]} has no default. Give it a value, as with --set.")
    values = dict(table)
    for name, field in model.model_fields.items():
        nested = nested_model(field.annotation)
        value = values.get(name, None if field.is_required() else field.default)
        if nested is None or value is None or isinstance(value, Configurable):
            continue
        place = f"{where}.{name}".lstrip(".")
        if issubclass(nested, Plugin):
            if isinstance(value, Mapping) and "name" not in value and isinstance(field.default, str | Mapping):
                value = {**_table(field.default), **value}
            values[name] = create(host, nested, value, place)
        else:
            if isinstance(value, Mapping) and isinstance(field.default, Configurable):
                value = field.default.recipe() | dict(value)
            values[name] = configure(host, nested, value, place)
    try:
        return model(**values)
    except ValidationError as error:
        fields = [str(name) for name in error.errors()[0]["loc"][:1]]
        raise SettingError(explain(error, where), where, *fields) from None


def _table(spec: Spec) -> Mapping[str, Any]:
    return {"name": spec} if isinstance(spec, str) else spec


def nested_model(annotation: Any) -> type[Configurable] | None:
    """The model that a field holds, if it holds one."""
    options = get_args(annotation) or (annotation,)
    return next((option for option in options if isinstance(option, type) and issubclass(option, Configurable)), None)


@contextmanager
def blaming_plugins() -> Iterator[None]:
    """Turn an unexpected exception into one that names the innermost plugin that was running."""
    try:
        yield
    except (EvmError, MemoryError):
        raise
    except (Exception, SystemExit) as error:
        culprit = _running(error)
        ours = culprit and culprit.registration and culprit.registration.package == OWN_PACKAGE
        # A full disk or a missing file is no fault of a built-in, and callers treat it differently.
        if culprit is None or (ours and isinstance(error, OSError) and error.errno):
            raise
        raise culprit.fault(f"failed with {error!r}.") from error


def _running(error: BaseException) -> Plugin | None:
    """A frame is a plugin's if it is one of its methods, or lies in its module, as what a tracker starts does."""
    culprit = None
    by_module: dict[str, Plugin] = {}
    for frame, _ in traceback.walk_tb(error.__traceback__):
        by_module |= {type(each).__module__: each for each in frame.f_locals.values() if isinstance(each, Plugin)}
        owner = frame.f_locals.get("self")
        culprit = owner if isinstance(owner, Plugin) else by_module.get(frame.f_globals.get("__name__", ""), culprit)
    return culprit
