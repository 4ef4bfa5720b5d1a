from typing import Any

from django.contrib.auth.admin import UserAdmin
from django.http import HttpRequest


class AccountAdmin(UserAdmin):
    """Rights come from being an administrator and from roles in collections, so Django's own are left out."""

    fieldsets = (
        (None, {"fields": ("username", "password", "is_active", "is_superuser")}),
        ("Dates", {"fields": ("last_login", "date_joined")}),
    )
    list_display = ("username", "is_active", "is_superuser", "last_login")
    list_filter = ("is_active", "is_superuser")
    search_fields = ("username",)
    filter_horizontal = ()

    def get_readonly_fields(self, request: HttpRequest, obj: Any = None) -> tuple[str, ...]:
        # Nobody can shut themselves out, so the site always keeps an administrator.
        return ("last_login", "date_joined", *(("is_active", "is_superuser") if obj == request.user else ()))

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        # Taggings name who gave them, and the confirmation page would list those of every collection.
        return False
