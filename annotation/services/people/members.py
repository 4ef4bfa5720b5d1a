"""A collection's people. Their tags stay when they leave."""

from django.contrib.auth.tokens import default_token_generator
from django.utils.encoding import force_bytes
from django.utils.http import urlsafe_base64_encode

from annotation.models import Member, Role, User
from annotation.services.access import Actor
from annotation.services.edits import editing
from annotation.services.errors import NotFound, Refused


def set_role(actor: Actor, member_id: int, role: Role) -> None:
    with editing(actor, Role.OWNER) as edit:
        member = _member(actor, member_id)
        edit.update(Member.objects.filter(pk=member.pk).exclude(role=role), role=role)
        edit.summary = f"Made {member.user} {'an' if role == Role.OWNER else 'a'} {role.label}"
        keep_an_owner(actor)


def remove(actor: Actor, member_id: int) -> None:
    """Anyone may leave; only an owner removes others."""
    member = _member(actor, member_id)
    leaving = member.user == actor.user
    with editing(actor, Role.VIEWER if leaving else Role.OWNER) as edit:
        edit.delete(Member.objects.filter(pk=member.pk))
        edit.summary = "Left the collection" if leaving else f"Removed {member.user} from the collection"
        keep_an_owner(actor)


def password_reset(actor: Actor, member_id: int) -> tuple[str, str]:
    """An account reaches beyond one collection, so this is for administrators and not for owners."""
    actor.require_administrator()
    return password_reset_parts(_member(actor, member_id).user)


def password_reset_parts(user: User) -> tuple[str, str]:
    """The two parts of a link that sets the user's password once."""
    return urlsafe_base64_encode(force_bytes(user.pk)), default_token_generator.make_token(user)


def keep_an_owner(actor: Actor) -> None:
    if not actor.collection.members.filter(role=Role.OWNER).exists():
        raise Refused("A collection needs an owner. Make someone else an owner first.")


def _member(actor: Actor, member_id: int) -> Member:
    if member := actor.collection.members.select_related("user").filter(pk=member_id).first():
        return member
    raise NotFound("There is no such member.")
