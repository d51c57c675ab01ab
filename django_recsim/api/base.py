"""The base view of the API. Of the host's REST framework settings, only authentication counts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn

from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.cache import add_never_cache_headers
from rest_framework import exceptions, serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.request import Request
from rest_framework.views import APIView

from django_recsim.api import errors, policies
from django_recsim.api.fields import MAX_NAME_LENGTH, ME, Serializer
from django_recsim.tracking import cookies


@dataclass(frozen=True)
class Operation:
    """Decorates a view's method with the serializers that validate and document it."""

    operation_id: str
    #: None if the response is a file.
    response: type[Serializer] | None
    path: type[Serializer] = Serializer
    query: type[Serializer] = Serializer
    body: type[Serializer] | None = None
    #: The errors that only this operation gives, by status code.
    errors: Mapping[int, str] = field(default_factory=dict)

    def __call__[Method: Callable[..., Any]](self, method: Method) -> Method:
        method.__dict__["operation"] = self
        return method


class BaseView(APIView):
    """A view whose methods find their validated arguments in `params`, and may return a dict."""

    http_method_names = ["get", "post", "put", "delete", "head"]
    parser_classes = (policies.LimitedJsonParser,)
    permission_classes: Any = (policies.CanActForReader,)
    throttle_classes = (policies.IpThrottle,)
    renderer_classes = ()
    content_negotiation_class = DefaultContentNegotiation
    schema = None  # Keeps us out of the host's own schema.
    params: dict[str, Any]

    def setup(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().setup(request, *args, **kwargs)
        # REST framework replaces `self.request` with its own wrapper.
        self.http_request = request

    def get_exception_handler(self) -> Any:
        return errors.exception_handler

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Check the rate and the permissions, and validate the arguments.

        The default would also authenticate every caller. Reading the session adds `Vary: Cookie`,
        so caches could not share a public response.
        """
        self.check_throttles(request)
        method = getattr(self, str(request.method).lower(), None)
        if not (operation := getattr(method, "operation", None)):
            raise exceptions.MethodNotAllowed(str(request.method))
        self.check_permissions(request)
        path = operation.path(data=kwargs)
        if not path.is_valid():
            raise exceptions.NotFound
        _refuse_misplaced_reader(request, operation)
        self.params = path.validated_data | _validated_query(request, operation.query())
        if operation.body:
            self.params |= operation.body().run_validation(request.data)

    def permission_denied(
        self, request: Request, message: Any = None, code: Any = None
    ) -> NoReturn:
        """Name the missing permission even to a caller without credentials."""
        if request.successful_authenticator:
            raise exceptions.PermissionDenied(message)
        raise exceptions.NotAuthenticated(message)

    def get_reader(self) -> object:
        """Return the `reader` argument: the request for `me`, or a key that the caller may use."""
        key = self.params["reader"]
        self.check_object_permissions(self.request, key)
        if key != ME:
            return key
        if not getattr(self.request.user, "is_authenticated", False):
            # With UNAUTHENTICATED_USER = None, the reader policy would look in the session instead.
            vars(self.http_request)["_recsim_user"] = None
        return self.http_request

    def finalize_response(self, request: Request, response: Any, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(response, HttpResponseBase):
            response = JsonResponse(response)
        if "Cache-Control" not in response:
            add_never_cache_headers(response)
            cookies.send_change(self.http_request, response)
        return super().finalize_response(request, response)


def _refuse_misplaced_reader(request: Request, operation: Operation) -> None:
    """Refuse a `reader` in the wrong place. If we ignored it, we would act on the caller."""
    if "reader" not in operation.query().fields:
        if "reader" in request.query_params:
            raise serializers.ValidationError({"reader": "This operation takes none in its query."})
    elif request.stream is not None and not operation.body:
        raise serializers.ValidationError("This operation takes no body. Put reader in the query.")


def _validated_query(request: Request, serializer: Serializer) -> Any:
    """Validate the query's parameters. One that we would have to ignore is refused."""
    data: dict[str, Any] = {}
    for name, values in request.query_params.lists():
        if (name, values) == ("format", ["json"]):
            continue  # REST framework's clients add it by habit, and it is true.
        if name not in serializer.fields:
            known = ", ".join(serializer.fields) or "none"
            message = (
                f"There is no parameter {name[:MAX_NAME_LENGTH]!r}. This operation takes {known}."
            )
            raise serializers.ValidationError(message)
        is_list = isinstance(serializer.fields[name], serializers.ListField)
        if len(values) > 1 and not is_list:
            raise serializers.ValidationError({name: "Give it only once."})
        # In a QueryDict, REST framework would take an empty value for a missing one.
        data[name] = values if is_list else values[0]
    return serializer.run_validation(data)
