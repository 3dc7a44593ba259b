# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
# SPDX-License-Identifier: GPL-3.0-or-later

from __future__ import annotations

from ..plugin_utils._polling import PollingAction


class ActionModule(PollingAction):
    """Print the progress of a switch until it ends."""
