"""The URLs of the pages. Every page needs a signed-in person, unless its view is marked `login_not_required`."""

from django.contrib.auth.decorators import login_not_required
from django.urls import include, path
from django.views.generic import RedirectView
from django.views.i18n import set_language

from admission.accounts.roles import Right
from approvals.web.access import needs
from approvals.web.accounts import links, notices
from approvals.web.budgets import views as budgets
from approvals.web.cards import edits, team_views, views
from approvals.web.form_submissions import pages
from approvals.web.history import views as history
from approvals.web.inbox import bulk, getting_started, standing_approvals, views as inbox
from approvals.web.insights import drafting, trials, views as insights
from approvals.web.runs import views as runs

urlpatterns = [
    path("", inbox.page, name="inbox"),
    path("cards/<uuid:card_id>", views.page, name="card"),
    path("cards/<uuid:card_id>/", needs(Right.SIGN_IN)(RedirectView.as_view(pattern_name="card"))),
    path("cards/together", bulk.page, name="together"),
    path("runs/<uuid:card_id>", runs.page, name="run"),
    path("standing", standing_approvals.page, name="standing"),
    path("history", history.page, name="history"),
    path("cards/<uuid:card_id>/edit", edits.page, name="edit_card"),
    path("cards/<uuid:card_id>/team", team_views.page, name="card_team"),
    path("cards/<uuid:card_id>/presence", team_views.here, name="card_presence"),
    path("budgets", budgets.page, name="budgets"),
    path("budgets/pot", budgets.pot_page, name="pot"),
    path("insights", insights.page, name="insights"),
    path("insights/draft", insights.apply_suggestion, name="insights_ease"),
    path("insights/trials/<int:agent_id>", trials.page, name="trial"),
    path("insights/trials/<int:agent_id>/draft", drafting.page, name="trial_draft"),
    path("live", inbox.live_update, name="live"),
    path("live/waiting", inbox.waiting, name="notices_waiting"),
    path("banners", inbox.banners_update, name="banners"),
    path("", include("approvals.web.editor.urls")),
    path("matrix/", needs(Right.SIGN_IN)(RedirectView.as_view(pattern_name="matrix"))),
    path("start", getting_started.page, name="start"),
    path("setup/", links.first_admin, name="setup"),
    path("forms/already-sent", pages.already_sent, name="already_sent"),
    path("forms/unanswered", pages.unanswered, name="unanswered"),
    path("forms/not-sent", pages.not_sent, name="not_sent"),
    path("forms/token", pages.token, name="form_token"),
    path("accounts/notices", notices.page, name="notices"),
    path("accounts/language/", login_not_required(set_language), name="set_language"),
    path("accounts/", include("approvals.web.accounts.urls")),
    path("", include("approvals.web.admin.urls")),
]
