from django.urls import path

from approvals.web.audit import log, record

urlpatterns = [
    path("admin/activity", log.page, name="audit_log"),
    path("admin/activity/checkpoint", log.checkpoint, name="audit_checkpoint"),
    path("admin/activity/export", log.export, name="audit_export"),
    path("cards/<uuid:card_id>/record", record.page, name="card_record"),
]
