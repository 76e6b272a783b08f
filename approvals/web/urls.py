from allauth.account import views as account
from django.urls import re_path

urlpatterns = [
    re_path(r"^accounts/login/$", account.login, name="account_login"),
    re_path(r"^accounts/logout/$", account.logout, name="account_logout"),
]
