"""The template tags as Jinja2 functions. docs/jinja2.md has the set-up."""

from collections.abc import Callable
from inspect import Parameter, signature
from typing import Any

from django.template import Context
from django.utils.safestring import SafeString
from jinja2 import Environment, Undefined, pass_context, runtime
from jinja2.ext import Extension
from markupsafe import Markup

from django_recsim.templatetags import recsim

_TAGS: list[Callable[..., Any]] = [
    recsim.read_next,
    recsim.recommendations,
    recsim.track_read,
    recsim.privacy_control,
]


class RecsimExtension(Extension):
    """A Jinja2 extension that adds the template tags as global functions of the same names."""

    def __init__(self, environment: Environment) -> None:
        super().__init__(environment)
        environment.globals.update({tag.__name__: _as_function(tag) for tag in _TAGS})
        environment.globals.update(track_box=_track_box, attributes=recsim.attributes)


@pass_context
def _track_box(context: runtime.Context, items: Any, caller: Callable[[], str]) -> Markup:
    """Wrap the body of `{% call track_box(items) %}`, which the template has escaped."""
    return Markup(recsim.track_box(Context(context.get_all()), SafeString(caller()), items))


def _as_function(tag: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap a Django template tag as a Jinja2 function."""
    accepted = signature(tag)

    @pass_context
    def function(context: runtime.Context, /, *args: Any, **kwargs: Any) -> Any:
        # A tag logs its failures, so it would hide what Django's parser refuses as a syntax error.
        try:
            call = accepted.bind(Context(context.get_all()), *args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{tag.__name__}(): {error}") from None
        for name, value in call.arguments.items():
            # Asking for its truth lets StrictUndefined raise, as the site has chosen.
            if isinstance(value, Undefined) and not value:
                default = accepted.parameters[name].default
                call.arguments[name] = None if default is Parameter.empty else default
        result = tag(*call.args, **call.kwargs)
        # Unlike Django's safe strings, Markup stays safe through filters such as `trim`.
        return Markup(result) if isinstance(result, SafeString) else result

    return function
