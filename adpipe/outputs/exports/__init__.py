"""The export formats. Each is a CatalogFormat or a VideoFormat: see writing.py."""

FORMATS = {
    "tencent": "adpipe.outputs.exports.datasets:TENCENT",
    "csv": "adpipe.outputs.exports.datasets:SPREADSHEET",
    "promotions": "adpipe.outputs.exports.datasets:PROMOTIONS",
    "sponsorblock": "adpipe.outputs.exports.skip_lists:SPONSORBLOCK",
    "kodi-edl": "adpipe.outputs.exports.skip_lists:KODI_EDL",
    "mpv-edl": "adpipe.outputs.exports.skip_lists:MPV_EDL",
    "ffmetadata": "adpipe.outputs.exports.chapters:FFMETADATA",
    "webvtt": "adpipe.outputs.exports.chapters:WEBVTT",
    "otio": "adpipe.outputs.exports.otio:OTIO",
}
