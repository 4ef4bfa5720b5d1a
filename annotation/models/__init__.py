"""Rows and their constraints. What people gave is kept apart from what can be rebuilt (`derived`)."""

from annotation.models import deletions, evidence, fiksvm, files, immich, places, reports, samples, search
from annotation.models.accounts import ApiToken, Invitation, User
from annotation.models.collections import Collection, Member, Role
from annotation.models.derived import (
    Features,
    FittedModel,
    IndexSnapshot,
    Regions,
    ReviewQueue,
    StoredSuggestion,
    TagSimilarity,
    TagVector,
    TextMatches,
)
from annotation.models.exports import ExportChoices
from annotation.models.history import Action, Offer
from annotation.models.jobs import Job
from annotation.models.photos import Folder, JudgedTags, Photo
from annotation.models.tags import (
    FormerPath,
    FurtherParent,
    OutsideTagSets,
    Proposal,
    Rejection,
    Synonym,
    Tag,
    Tagging,
)

__all__ = [
    "Action",
    "ApiToken",
    "Collection",
    "ExportChoices",
    "Features",
    "FittedModel",
    "Folder",
    "FormerPath",
    "FurtherParent",
    "IndexSnapshot",
    "Invitation",
    "Job",
    "JudgedTags",
    "Member",
    "Offer",
    "OutsideTagSets",
    "Photo",
    "Proposal",
    "Regions",
    "Rejection",
    "ReviewQueue",
    "Role",
    "StoredSuggestion",
    "Synonym",
    "Tag",
    "TagSimilarity",
    "TagVector",
    "Tagging",
    "TextMatches",
    "User",
    "deletions",
    "evidence",
    "fiksvm",
    "files",
    "immich",
    "places",
    "reports",
    "samples",
    "search",
]
