"""The URLs of the matrix's pages."""

from django.urls import path

from approvals.web.editor import editing, items, publishing, reading, simulate, text

urlpatterns = [
    path("matrix", reading.in_force, name="matrix"),
    path("matrix/cell", reading.cell_in_force, name="matrix_cell"),
    path("matrix/export", text.export_in_force, name="matrix_export"),
    path("matrix/schema.json", reading.schema, name="matrix_schema"),
    path("matrix/draft", reading.drafted, name="matrix_draft"),
    path("matrix/draft/cell", reading.cell_drafted, name="matrix_draft_cell"),
    path("matrix/draft/rule", editing.item_page, {"kind": items.RuleItem}, name="matrix_rule"),
    path("matrix/draft/tool", editing.item_page, {"kind": items.EntryItem}, name="matrix_tool"),
    path("matrix/draft/show", editing.item_page, {"kind": items.ShowItem}, name="matrix_show"),
    path("matrix/draft/budget", editing.item_page, {"kind": items.BudgetItem}, name="matrix_budget"),
    path("matrix/draft/schedule", editing.item_page, {"kind": items.ScheduleItem}, name="matrix_schedule"),
    path("matrix/draft/environment", editing.item_page, {"kind": items.ContractItem}, name="matrix_environment"),
    path("matrix/draft/defaults", editing.item_page, {"kind": items.DefaultsItem}, name="matrix_defaults"),
    path("matrix/draft/groups", editing.groups_page, name="matrix_groups"),
    path("matrix/draft/yaml", text.yaml_page, name="matrix_yaml"),
    path("matrix/draft/export", text.export_draft, name="matrix_draft_export"),
    path("matrix/draft/discard", text.discard, name="matrix_discard"),
    path("matrix/draft/starter", text.upgrade, name="matrix_starter"),
    path("matrix/draft/try", simulate.try_page, name="matrix_try"),
    path("matrix/draft/tests", simulate.tests_page, name="matrix_tests"),
    path("matrix/draft/review", publishing.review, name="matrix_review"),
    path("matrix/backtests/<int:backtest_id>", publishing.backtest, name="matrix_backtest"),
    path("matrix/proposals/<int:proposal_id>", publishing.proposed, name="matrix_proposal"),
    path("matrix/versions", reading.version_list, name="matrix_versions"),
    path("matrix/versions/<int:number>", reading.version_detail, name="matrix_version"),
    path("matrix/versions/<int:number>/export", reading.export_version, name="matrix_version_export"),
    path("matrix/versions/<int:number>/restore", publishing.restore, name="matrix_restore"),
]
