"""Small ND2 and LIF files, which no library writes, and CZI files with what its writer lacks."""

import struct
import zlib

import imagecodecs
import numpy as np

_XML_TYPES = {bool: "bool", int: "lx_int32", float: "double", str: "CLxStringW"}


def _variant(name, value):
    if not isinstance(value, dict):
        return f'<{name} runtype="{_XML_TYPES[type(value)]}" value="{value}"/>'
    return f"<{name}>{''.join(_variant(*each) for each in value.items())}</{name}>"


def _xml(values):
    return _variant("variant", values).encode()


def time_loop(count, period_ms):
    parameters = {"uiCount": count, "dStart": 0.0, "dPeriod": period_ms, "dDuration": 0.0}
    return {"eType": 1, "uLoopPars": parameters}


def position_loop(*names):
    points = {f"p{n}": {"dPosName": name} for n, name in enumerate(names)}
    return {"eType": 2, "uLoopPars": {"Points": points}}


def write_nd2(path, frames, loops=(), samples=1, compression=2):
    """Of version 2, whose metadata is XML. `frames` is shaped (count, height, width, samples)."""
    count, height, width, components = frames.shape
    rows = frames.reshape(count, height, -1).view(np.uint8)
    rows = np.pad(rows, ((0, 0), (0, 0), (0, -rows.shape[2] % 4)))
    attributes = {"uiWidth": width, "uiHeight": height, "uiWidthBytes": rows.shape[2]}
    attributes |= {"uiComp": components, "uiSequenceCount": count, "eCompression": compression}
    attributes |= dict.fromkeys(("uiBpcInMemory", "uiBpcSignificant"), 8 * frames.itemsize)
    dye = {"pFluorescentProbe": {"m_sName": "dye"}}
    planes = {
        f"a{n}": {"sDescription": f"dye {n}", "uiCompCount": samples, "uiColor": 255 << 8 * n} | dye
        for n in range(components // samples)
    }
    picture = {"bCalibrated": True, "dCalibration": 0.25}
    picture["sPicturePlanes"] = {"uiCount": len(planes), "sPlane": planes}
    chunks = {b"ImageAttributes!": _xml(attributes), b"ImageMetadataSeq|0!": _xml(picture)}
    experiment = {}
    for loop in reversed(loops):
        experiment = loop | ({"ppNextLevelEx": {"next": experiment}} if experiment else {})
    if experiment:
        chunks[b"ImageMetadata!"] = _xml(experiment)
    for number, frame in enumerate(rows):
        content = zlib.compress(frame.tobytes(), 1) if compression == 0 else frame.tobytes()
        chunks[b"ImageDataSeq|%d!" % number] = struct.pack("<d", 40.0 * number) + content

    def chunk(name, content, name_bytes=4072):
        header = struct.pack("<IIQ", 0x0ABECEDA, name_bytes, len(content))
        return header + name.ljust(name_bytes, b"\0") + content

    with path.open("wb") as file:
        file.write(chunk(b"ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver2.0".ljust(64, b"\0"), 32))
        index = b""
        for name, content in chunks.items():
            index += name + struct.pack("<QQ", file.tell(), len(content))
            file.write(chunk(name, content))
        index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", file.tell())
        file.write(chunk(b"ND2 FILEMAP SIGNATURE NAME 0001!", index))
    return path


def write_legacy_nd2(path, stack):
    """`stack` is uint16, shaped (depth, channels, height, width)."""
    depth, channels, height, width = stack.shape
    planes = {
        f"_{n}": {"OpticalConfigName": f"dye {n}", "Color": 255, "CompCount": 1}
        for n in range(channels)
    }
    picture = {"PicturePlanes": {"Count": channels, "CompCount": channels, "Plane": planes}}
    loop = {"Count": depth, "ZHome": 0, "ZStep": 1.5, "ZLow": 0.0, "ZHigh": 3.0}
    header = struct.pack(">I4siihBB", 22, b"ihdr", height, width, 1, 15, 7)
    boxes = [(b"jP  ", b"jP  ", b"\r\n\x87\n"), (b"jp2h", b"jp2h", header)]
    boxes += [(b"xml ", b"VIMD", _xml(picture | {"Calibration": 0.5, "Calibrated": True}))]
    boxes += [(b"xml ", b"AIM1", _xml({"Type": 4, "LoopPars": loop}))]
    boxes += [(b"xml ", b"VCAL", _xml({}))] * depth
    for plane in stack.reshape(-1, height, width):
        boxes.append((b"jp2c", b"LUNK", imagecodecs.jpeg2k_encode(plane, codecformat="j2k")))
    content, index = b"", struct.pack(">I", len(boxes))
    for kind, role, inner in boxes:
        index += struct.pack("<4s4sQ", kind, role, len(content))
        content += struct.pack(">I4s", len(inner) + 8, kind) + inner
    end = b"LABORATORY IMAGING ND BOX MAP 00" + struct.pack("<Q", len(index) + 40)
    path.write_bytes(content + index + end)
    return path


def lif_image(name, content, dimensions, channels):
    """Dimensions are (ID, size, length, unit, step in bytes); channels (bits, tag, offset, dye)."""
    described = "".join(
        f'<DimensionDescription DimID="{number}" NumberOfElements="{size}" Origin="0" '
        f'Length="{length}" Unit="{unit}" BytesInc="{step}" BitInc="0"/>'
        for number, size, length, unit, step in dimensions
    )
    listed = "".join(
        f'<ChannelDescription DataType="0" ChannelTag="{tag}" Resolution="{bits}" Min="0" Max="1" '
        f'NameOfMeasuredQuantity="" Unit="" LUTName="Cyan" IsLUTInverted="0" BytesInc="{offset}" '
        f'BitInc="0"><ChannelProperty><Key>DyeName</Key><Value>{dye}</Value></ChannelProperty>'
        "</ChannelDescription>"
        for bits, tag, offset, dye in channels
    )
    return name, content, f"<Channels>{listed}</Channels><Dimensions>{described}</Dimensions>"


def write_lif(path, *images):
    elements = "".join(
        f'<Element Name="{name}"><Data><Image><ImageDescription>{described}</ImageDescription>'
        f'</Image></Data><Memory Size="{len(content)}" MemoryBlockID="Block{number}"/></Element>'
        for number, (name, content, described) in enumerate(images)
    )
    xml = (
        '<LMSDataContainerHeader Version="2"><Element Name="Project">'
        f"<Children>{elements}</Children></Element></LMSDataContainerHeader>"
    )
    with path.open("wb") as file:
        file.write(struct.pack("<IIBI", 0x70, 2 * len(xml) + 5, 0x2A, len(xml)))
        file.write(xml.encode("utf-16-le"))
        for number, (_, content, _) in enumerate(images):
            name = f"Block{number}"
            sizes = 14 + 2 * len(name), 0x2A, len(content), 0x2A, len(name)
            file.write(struct.pack("<IIBQBI", 0x70, *sizes) + name.encode("utf-16-le") + content)
    return path


def stretch_czi_block(path, stored_size, reduction):
    """Make the block of that size at the origin cover more, as one of a pyramid does."""
    content = path.read_bytes()
    for axis, side in zip((b"X", b"Y"), stored_size, strict=True):
        plain, stretched = (
            struct.pack("<4siifi", axis, 0, covered, 0, side)
            for covered in (side, side * reduction)
        )
        assert plain in content
        content = content.replace(plain, stretched)
    path.write_bytes(content)
