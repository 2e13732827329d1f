"""The export formats. Each is a module here that defines FORMAT."""

FORMATS = {
    "tencent": "adpipe.outputs.exports.tencent:FORMAT",
    "csv": "adpipe.outputs.exports.spreadsheet:FORMAT",
    "sponsorblock": "adpipe.outputs.exports.sponsorblock:FORMAT",
    "kodi-edl": "adpipe.outputs.exports.kodi_edl:FORMAT",
    "mpv-edl": "adpipe.outputs.exports.mpv_edl:FORMAT",
    "ffmetadata": "adpipe.outputs.exports.ffmetadata:FORMAT",
    "webvtt": "adpipe.outputs.exports.webvtt:FORMAT",
    "otio": "adpipe.outputs.exports.otio:FORMAT",
}
