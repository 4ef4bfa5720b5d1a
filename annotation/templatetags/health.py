from django import template

from annotation.services.work import health

register = template.Library()
register.simple_tag(health.problems, name="site_problems")
