"""Chooses where in a stream's frames the network looks."""

import math
from typing import Iterator, Optional, Tuple

from eyetrack_vr.arrays import Array
from eyetrack_vr.features.maps import CROP_IRIS_PX, SIZE_MULTIPLE_PX
from eyetrack_vr.features.network import Network
from eyetrack_vr.features.prediction import NetworkPrediction, Window
from eyetrack_vr.features.types import USABLE_CONFIDENCE
from eyetrack_vr.optics.camera import upright_signs

MIN_IRIS_PX = 24.0
SEARCH_AREA_PX2 = 128 * 128
SEARCH_IRIS_PX = 20.0  # the smallest that the network finds
# A lost eye is mostly blinking, and returns where it was. So a search of the whole frame waits after the eye was last
# usable, and after another search. It waits longer while a half-hidden pupil shows in the old place.
SEARCH_PAUSE_S, HIDDEN_PAUSE_S, SEEN_CHANCE = 0.03, 0.25, 0.5
TILE_CORNERS = ((0.5, 0.5), (0, 0), (1, 1), (0, 1), (1, 0))
WORTH_CENTRING = 0.1  # chance that there is a pupil
OFF_CENTRE_PX, OFF_SCALE = 11.0, 0.17  # in the network's pixels, and as a logarithm
BEYOND_DOUBT = 0.94  # confidence that needs no second prediction
SURE_FOR_S, SAME_PLACE_PX = 0.4, 1.5  # nor does a pupil that is where such a one was before a blink


class EyeSearch:
    """For the frames of one camera, all of one shape."""

    def __init__(self, eye_id: int, network: Network, shape: Tuple[int, ...]) -> None:
        self._signs, self._network, self._shape = upright_signs(eye_id), network, shape
        self._window: Optional[Window] = None  # where the eye was last usable
        self._unsure_window: Optional[Window] = None  # where the last search saw something, if there is no other
        self._iris_px = 0.0  # the diameter, over the last few frames
        self._frames_seen = self._next_tile = 0
        self._now_s = self._searched_s = self._sure_s = math.nan
        self._sure_px, self.is_due = 0j, False  # a search of the whole frame

    def look_again(self, gray: Array, timestamp_s: float) -> Optional[NetworkPrediction]:
        """Looks where the eye was, and sets `is_due`."""
        self._now_s, waited_s = timestamp_s, timestamp_s - self._searched_s
        window = self._window or (self._unsure_window if 0 < waited_s < SEARCH_PAUSE_S else None)
        best = self._centre_on_pupil(gray, window) if window else None
        pause_s = HIDDEN_PAUSE_S if best and best.pupil_chance > SEEN_CHANCE else SEARCH_PAUSE_S
        self.is_due = not (0 < waited_s < pause_s or (best and best.confidence >= USABLE_CONFIDENCE))
        return best

    def search(self, gray: Array, best: Optional[NetworkPrediction]) -> Optional[NetworkPrediction]:
        """Looks everywhere in the same frame for something better than `best`."""
        tiles = len(TILE_CORNERS) if math.isnan(self._searched_s) else 1
        self._searched_s, self.is_due = self._now_s, False
        for window in self._search_windows(tiles):
            coarse = NetworkPrediction(self._network, gray, window, self._signs)
            if coarse.pupil_chance > WORTH_CENTRING:
                found = self._centre_on_pupil(gray, self._window_for(coarse, coarse.iris_px))
                best = found if best is None or found.confidence > best.confidence else best
                if best.confidence >= USABLE_CONFIDENCE:
                    break
        self._unsure_window = best.window if best else None
        return best

    def settle_on(self, prediction: NetworkPrediction) -> None:
        """Takes a usable prediction as the place to look next."""
        self._searched_s = self._now_s
        self._frames_seen += 1
        self._iris_px += (prediction.iris_px - self._iris_px) / min(self._frames_seen, 3)
        self._window = self._window_for(prediction, self._iris_px)

    def _centre_on_pupil(self, gray: Array, window: Window) -> NetworkPrediction:
        """Moves the window until the pupil is in its middle and the iris has the size that the network knows best."""
        for _ in range(3):
            prediction = NetworkPrediction(self._network, gray, window, self._signs)
            off_centre_px = math.hypot(prediction.x_px - window.width_px / 2, prediction.y_px - window.height_px / 2)
            off_scale = abs(math.log(prediction.iris_px / (CROP_IRIS_PX * prediction.zoom)))
            settled = off_centre_px < OFF_CENTRE_PX * prediction.zoom and off_scale < OFF_SCALE
            if settled or prediction.pupil_chance < WORTH_CENTRING:
                break
            window = self._window_for(prediction, prediction.iris_px)
        centre_px = complex(prediction.window.left_px + prediction.x_px, prediction.window.top_px + prediction.y_px)
        sure_lately = 0 < self._now_s - self._sure_s < SURE_FOR_S
        vouched_for = sure_lately and abs(centre_px - self._sure_px) < SAME_PLACE_PX * prediction.zoom
        if prediction.confidence >= BEYOND_DOUBT:
            self._sure_s, self._sure_px = self._now_s, centre_px
        elif prediction.confidence >= USABLE_CONFIDENCE and not vouched_for:
            turned = (-self._signs[0], -self._signs[1])
            prediction.weigh_against(NetworkPrediction(self._network, gray, prediction.window, turned))
        return prediction

    def _window_for(self, prediction: NetworkPrediction, iris_px: float) -> Window:
        return prediction.next_window(min(max(iris_px, MIN_IRIS_PX), 1.5 * min(self._shape)), self._shape)

    def _search_windows(self, tiles: int) -> Iterator[Window]:
        """The whole frame, then closer looks for an eye too small to show there. Later searches take those in turn."""
        height_px, width_px = self._shape
        zoom = math.sqrt(width_px * height_px / SEARCH_AREA_PX2)
        columns, rows = (max(round(side / zoom / SIZE_MULTIPLE_PX), 2) * SIZE_MULTIPLE_PX for side in self._shape[::-1])
        zoom = max(width_px / columns, height_px / rows)
        whole = Window(0, 0, round(columns * zoom), round(rows * zoom), (columns, rows))
        yield whole
        if max(self._iris_px, MIN_IRIS_PX) / zoom < SEARCH_IRIS_PX:
            tile_width_px, tile_height_px = round(0.55 * whole.width_px), round(0.55 * whole.height_px)
            for _ in range(tiles):
                across, down = TILE_CORNERS[self._next_tile % len(TILE_CORNERS)]
                self._next_tile += 1
                left_px, top_px = round(across * (width_px - tile_width_px)), round(down * (height_px - tile_height_px))
                yield Window(left_px, top_px, tile_width_px, tile_height_px, (columns, rows))
