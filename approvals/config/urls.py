from django.urls import include, path

urlpatterns = [
    path("api/", include("approvals.api.urls")),
    path("", include("approvals.web.urls")),
]
