# SPDX-License-Identifier: GPL-2.0-only
"""Guest kernels with what builds modules for them: Debian's, small ones, or the user's."""

import hashlib
import lzma
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import host
from .archive import Archive
from .matrix import NATIVE, Arch, BuiltKernel, DebianKernel

SOURCE = "linux-source-6.12"
SOURCE_SUITES = ("bookworm", "bookworm-security")


@dataclass(frozen=True)
class Kernel:
    name: str
    arch: Arch
    release: str
    image: Path
    kdir: Path
    # Holds lib/modules/RELEASE, if the kernel came with modules.
    root: Path | None = None
    # Goes first on PATH, if the host does not have the kernel's compiler.
    tools: Path | None = None

    def has(self, option: str) -> bool:
        return f"\nCONFIG_{option}=y\n" in (self.kdir / ".config").read_text()

    def packed_image(self) -> Path:
        """The image as a boot loader would get it, where "image" may be the ELF file."""
        return packed_image(self.root) if self.root else built_image(self.kdir, self.arch)

    def environment(self) -> dict[str, str]:
        return {"KDIR": str(self.kdir), "ARCH": self.arch.kbuild,
                "CROSS_COMPILE": f"{self.arch.triple}-",
                "PATH": (f"{self.tools}:" if self.tools else "") + os.environ["PATH"],
                **({"LLVM": os.environ.get("LLVM") or "1"} if self.has("CC_IS_CLANG") else {})}

    def modules(self, *names: str) -> list[Path]:
        """The files of these modules and their dependencies, in the order of loading."""
        if not self.root:
            return []
        plan = host.run("modprobe", "-C", "/dev/null", "-d", self.root, "-S", self.release,
                        "--show-depends", "-a", *names)
        return list(dict.fromkeys(map(Path, re.findall(r"^insmod (.*\S)", plan, re.M))))


def packed_image(root: Path) -> Path:
    images = [*root.glob("boot/vmlinuz-*"), *root.glob("lib/modules/*/vmlinuz")]
    return next(path for path in images if path.is_file())


def built_image(folder: Path, arch: Arch) -> Path:
    return folder / ("arch/x86/boot/bzImage" if arch.name == "x86" else "arch/arm64/boot/Image")


def install_compiler(arch: Arch, compiler: str = "gcc") -> None:
    host.install("make", arch.compiler_package(compiler),
                 "libc6-dev" if arch.native else f"libc6-dev-{arch.debian}-cross")


def relocate(folder: Path, libraries: Path) -> None:
    """Bind the programs under folder to the C library and others under libraries."""
    paths = [libraries / prefix / NATIVE.triple for prefix in ("usr/lib", "lib")]
    loader = next(found for path in paths for found in path.glob("ld-linux*")).resolve()
    for path in folder.rglob("*"):
        if path.is_symlink() or not path.is_file() or not os.access(path, os.X_OK):
            continue
        if ".so" not in path.name and host.attempt("patchelf", "--print-interpreter", path)[0]:
            # Unlike RUNPATH, RPATH also serves the libraries' own dependencies.
            host.run("patchelf", "--force-rpath", "--set-rpath", ":".join(map(str, paths)), path)
            host.run("patchelf", "--set-interpreter", loader, path)


def toolchain(spec: DebianKernel, arch: Arch) -> Path:
    """Another release's compiler, made to run in place: no chroot, so no privileges."""
    def make(root: Path) -> None:
        host.say(f"fetching {spec.compiler} for {arch.name} from {spec.suites[0]}")
        host.install("patchelf")
        archive = Archive(*spec.suites)
        archive.unpack(root, *archive.closure(arch.compiler_package(spec.compiler), "libelf1",
                                              "libdw1", "openssl"))
        relocate(root, root)
        (root / "path").mkdir()
        for name in (spec.compiler, "as", "ld", "ar", "nm", "objcopy", "objdump", "readelf"):
            for link in [f"{arch.triple}-{name}"] + ([name] if arch.native else []):
                (root / "path" / link).symlink_to(f"../usr/bin/{arch.triple}-{name}")

    return host.cached(f"toolchains/{spec.suites[0]}-{arch.name}", make, key=spec.compiler)


def kernel_packages(archive: Archive, spec: DebianKernel, arch: Arch) -> list[str]:
    flavour = "-".join(filter(None, (spec.flavour, arch.debian)))
    queue = [f"linux-{part}-{flavour}:{arch.debian}" for part in ("image", "headers")]
    for package in queue:
        for name in archive.depends(package):
            if name.startswith("linux-kbuild-"):
                name += f":{NATIVE.debian}"
            elif re.match(r"linux-(image|headers|binary|modules|base)-\d", name):
                name += "" if "-common" in name else f":{arch.debian}"
            else:
                continue
            if name not in queue:
                queue.append(name)
    return queue[2:]


def unpack_vmlinux(image: Path) -> None:
    """Booting the ELF image saves the emulator seconds of decompression."""
    packed = image.read_bytes()
    for magic in re.finditer(b"\xfd7zXZ\0\0", packed):
        try:
            image.write_bytes(lzma.LZMADecompressor().decompress(packed[magic.start():]))
            return
        except lzma.LZMAError:
            continue


def unpack_debian(spec: DebianKernel, arch: Arch, root: Path, compiler: Path | None) -> None:
    host.say(f"fetching Debian's Linux {spec.name} for {arch.name}")
    archive = Archive(*spec.suites, arch=arch)
    archive.unpack(root, *kernel_packages(archive, spec, arch))
    if not (root / "lib").exists():
        (root / "lib").symlink_to("usr/lib")
    modules = next((root / "lib/modules").iterdir())
    kdir = root / "usr/src" / f"linux-headers-{modules.name}"

    makefile = kdir / "Makefile"
    makefile.write_text(makefile.read_text().replace("/usr/src/", f"{root}/usr/src/"))
    # With this, kbuild would insist on pahole, to give each module BTF.
    (kdir / "vmlinux").unlink(missing_ok=True)
    for link, target in (("build", kdir), ("source", next(kdir.parent.glob("*-common*")))):
        (modules / link).unlink(missing_ok=True)
        (modules / link).symlink_to(target)
    if compiler:
        relocate(next((root / "usr/lib").glob("linux-kbuild-*")), compiler)
    host.run("depmod", "-b", root, modules.name)

    shutil.copy(packed_image(root), root / "image")
    if "\nCONFIG_PVH=y\n" in (kdir / ".config").read_text():
        unpack_vmlinux(root / "image")


def debian(spec: DebianKernel, arch: Arch) -> Kernel:
    host.install("kmod", "libelf1" if host.codename() == "bookworm" else "libelf-dev")
    compiler = None
    if spec.suites[0] == host.codename():
        install_compiler(arch, spec.compiler)
    else:
        compiler = toolchain(spec, arch)
    name = f"{spec.name}-{arch.name}"
    root = host.cached(f"kernels/{name}", lambda root: unpack_debian(spec, arch, root, compiler))
    modules = next((root / "lib/modules").iterdir())
    return Kernel(name, arch, modules.name, root / "image", (modules / "build").resolve(), root,
                  compiler / "path" if compiler else None)


def source() -> Path:
    """Debian's kernel source, which nobody builds in."""
    def make(folder: Path) -> None:
        host.say(f"fetching {SOURCE}")
        Archive(*SOURCE_SUITES).unpack(folder, SOURCE)
        host.run("tar", "-I", "xz -T0", "-xf", f"usr/src/{SOURCE}.tar.xz", cwd=folder)
        shutil.rmtree(folder / "usr")

    host.install("bc", "bison", "flex", "gcc", "libelf-dev", "libssl-dev", "make", "perl")
    return host.cached(f"source/{SOURCE.rpartition('-')[2]}", make) / SOURCE


def tree(folder: Path, arch: Arch, name: str = "") -> Kernel:
    """A kernel that was built in folder."""
    folder = folder.resolve()
    image = built_image(folder, arch)
    release = folder / "include/config/kernel.release"
    for needed in (folder / ".config", image, release):
        if not needed.exists():
            raise host.Error(f"{needed} is missing: build that kernel for {arch.name} first")
    if arch.name == "x86" and "\nCONFIG_PVH=y\n" in (folder / ".config").read_text():
        image = folder / "vmlinux"
    name = name or "tree-" + hashlib.sha256(bytes(folder)).hexdigest()[:8]
    return Kernel(name, arch, release.read_text().strip(), image, folder)


def built(spec: BuiltKernel, arch: Arch) -> Kernel:
    def make(folder: Path) -> None:
        linux = source()
        host.say(f"building the {spec.name} kernel; this takes many minutes, once")
        host.run(host.VM / "build-kernel", linux, folder, *spec.fragments,
                 env={"MAKEFLAGS": ""})

    if "llvm" in spec.fragments:
        host.install("clang", "lld", "llvm")
    key = "".join((host.VM / f"configs/{name}.config").read_text() for name in spec.fragments)
    return tree(host.cached(f"kernels/{spec.name}", make, key, keep=True), arch, spec.name)


def get(spec: DebianKernel | BuiltKernel, arch: Arch) -> Kernel:
    install_compiler(arch)
    return debian(spec, arch) if isinstance(spec, DebianKernel) else built(spec, arch)


def busybox(arch: Arch) -> Path:
    def make(root: Path) -> None:
        Archive(*SOURCE_SUITES, arch=arch).unpack(root, f"busybox-static:{arch.debian}")

    return host.cached(f"busybox/{arch.name}", make) / "bin/busybox"
