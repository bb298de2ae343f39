"""Input past these limits is refused before any work is done. docs/serving.md lists them."""

MAX_PIXELS = 250_000_000  # the largest phone sensors give 200 megapixels
MAX_VISITOR_PIXELS = 65_000_000  # in a classroom; a phone saves 64 megapixels at most unless asked for more
MAX_UPLOAD_MB = 1_000  # also in .streamlit/config.toml, where the server enforces it
MAX_FILES = 500_000
MAX_DEPTH = 100  # of folders that are copied or mirrored, since making and removing them recurses
MAX_UNPACKED_BYTES = 20 * 2**30
MAX_CLASSES = 5_000
MAX_MODEL_CLASSES = 25_000  # a classifier that was trained elsewhere may have ImageNet-22k's
MAX_TABLE_BYTES = 500 * 2**20
MAX_TABLE_CELLS = 50_000_000
MAX_MAPS = 16
MAX_LAYERS = 6  # that an encoder joins
MAX_FEATURES = 16_384  # a region's, in a model's head
MIN_SIZE, MAX_SIZE = 64, 1024  # the side of a network's input, in pixels
MAX_SESSION_PHOTOS = 24
MAX_TYPED_NAMES = 1_000  # for classes from words, "not" words included
MAX_NAME_LETTERS = 100  # in one of them
MAX_EXPLORED_NAMES = 40  # of them in one tab
MAX_CLICKS = 200  # for one class
MAX_CLICKED_CLASSES = 8  # in one tab
MAX_ORIGINALS_MB, MAX_VISITOR_ORIGINALS_MB = 1_000, 24  # of a tab's large files, kept for zooming and tiling
MAX_VIDEO_HOURS = 6
MAX_FRAME_PIXELS = 36_000_000  # 8K
MAX_MOMENTS = 50_000  # the frames of one video that a model reads
