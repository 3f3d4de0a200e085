//! Telling whether a device of a graphics API is the same hardware as one of OpenCL's.

use crate::driver::sys::{call::Info, cl, error::Result};

/// What an API tells of a device's hardware. No driver tells all of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Identity {
    pub uuid: Option<[u8; 16]>,
    pub driver_uuid: Option<[u8; 16]>,
    /// What Windows knows an adapter by.
    pub luid: Option<[u8; 8]>,
    /// The bus, the device and the function. AMD's OpenCL does not tell the domain.
    pci_address: Option<[u32; 3]>,
    /// The name on the box. AMD's device names are those of chips, such as `gfx1201`.
    board: String,
    vendor_id: u32,
}

/// How sure it is that two devices are one, from the least to the most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Likeness {
    Vendor,
    Name,
    Same,
}

impl Identity {
    pub fn named(board: String, vendor_id: u32) -> Self {
        Self { board, vendor_id, ..Self::default() }
    }

    /// Adds what an OpenCL device's extensions tell. A driver that fails one of these questions is still of use.
    pub(super) fn with_extensions(mut self, extensions: &[String], ask: impl Fn(u32) -> Result<Info>) -> Self {
        const AMD_TOPOLOGY_PCIE: u32 = 1;
        let ask = |extension: &str, name| extensions.iter().any(|it| it == extension).then(|| ask(name).ok()).flatten();
        self.uuid = ask("cl_khr_device_uuid", cl::CL_DEVICE_UUID_KHR).map(|info| info.get());
        self.driver_uuid = ask("cl_khr_device_uuid", cl::CL_DRIVER_UUID_KHR).map(|info| info.get());
        if ask("cl_khr_device_uuid", cl::CL_DEVICE_LUID_VALID_KHR).is_some_and(|valid| valid.get::<u32>() != 0) {
            self.luid = ask("cl_khr_device_uuid", cl::CL_DEVICE_LUID_KHR).map(|info| info.get());
        }
        let standard = ask("cl_khr_pci_bus_info", cl::CL_DEVICE_PCI_BUS_INFO_KHR).map(|info| {
            let [_domain, address @ ..] = info.get::<[u32; 4]>();
            address
        });
        // A type, 17 unused bytes, and then the address.
        let amd = ask("cl_amd_device_attribute_query", cl::CL_DEVICE_TOPOLOGY_AMD)
            .filter(|info| info.get::<u32>() == AMD_TOPOLOGY_PCIE)
            .map(|info| {
                let [.., bus, device, function] = info.get::<[u8; 24]>();
                [bus, device, function].map(u32::from)
            });
        self.pci_address = standard.or(amd);
        let board = ask("cl_amd_device_attribute_query", cl::CL_DEVICE_BOARD_NAME_AMD).map(|info| info.text());
        self.board = board.filter(|board| !board.is_empty()).unwrap_or(self.board);
        self
    }

    /// Takes an address such as `0000:03:00.0`. Any other text means none.
    pub fn set_pci_address(&mut self, text: &str) {
        let numbers: Option<Vec<_>> = text.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok()).collect();
        self.pci_address = numbers.and_then(|numbers| numbers.get(1..)?.try_into().ok());
    }

    /// How like this device of a graphics API an OpenCL device is. None if they are not the same.
    pub fn likeness(&self, opencl: &Self) -> Option<Likeness> {
        fn compare<T: PartialEq>(a: Option<T>, b: Option<T>) -> Option<bool> {
            a.zip(b).map(|(a, b)| a == b)
        }
        // Drivers from two makers give one card two UUIDs, so only equal ones count.
        let by_uuid = compare(self.uuid, opencl.uuid).filter(|is_equal| *is_equal);
        match by_uuid.or(compare(self.luid, opencl.luid)).or(compare(self.pci_address, opencl.pci_address)) {
            Some(is_same) => is_same.then_some(Likeness::Same),
            // Graphics drivers add to the name, as in "… RTX 4070/PCIe/SSE2" and "… RX 9070 (RADV GFX1201)".
            None if !opencl.board.is_empty() && self.board.contains(&opencl.board) => Some(Likeness::Name),
            None => (self.vendor_id == opencl.vendor_id).then_some(Likeness::Vendor),
        }
    }

    /// What to sort candidates by. A longer name tells "RTX 4070 Ti" from "RTX 4070".
    pub(super) fn closeness(&self, opencl: &Self) -> Option<(Likeness, usize)> {
        let likeness = self.likeness(opencl)?;
        Some((likeness, if likeness == Likeness::Name { opencl.board.len() } else { 0 }))
    }
}

#[cfg(test)]
mod tests {
    use super::{Likeness::*, *};

    const AMD: u32 = 0x1002;

    fn device(board: &str, address: &str, luid: Option<u8>, uuid: Option<u8>) -> Identity {
        let (luid, uuid) = (luid.map(|byte| [byte; 8]), uuid.map(|byte| [byte; 16]));
        let mut device = Identity { luid, uuid, ..Identity::named(board.into(), AMD) };
        device.set_pci_address(address);
        device
    }

    #[test]
    fn an_id_outweighs_a_name() {
        let renderer = device("AMD Radeon RX 9070 XT (RADV GFX1201)", "0000:c3:00.0", Some(1), Some(1));
        assert_eq!(renderer.pci_address, Some([0xC3, 0, 0]));
        for (opencl, likeness) in [
            (device("", "0000:04:00.0", None, Some(1)), Some(Same)),
            (device("", "", Some(1), Some(2)), Some(Same)),
            (device("", "0001:c3:00.0", None, Some(2)), Some(Same)),
            (device("AMD Radeon RX 9070 XT", "0000:04:00.0", None, None), None),
            (device("AMD Radeon RX 9070 XT", "", Some(2), None), None),
            (device("AMD Radeon RX 9070 XT", "", None, Some(2)), Some(Name)),
            (device("AMD Radeon Graphics", "", None, None), Some(Vendor)),
            (Identity::named(String::new(), 0x8086), None),
        ] {
            assert_eq!(renderer.likeness(&opencl), likeness, "{opencl:?}");
        }
        let closeness = |name| renderer.closeness(&device(name, "", None, None));
        assert!(closeness("AMD Radeon RX 9070 XT") > closeness("AMD Radeon RX 9070"));
    }

    #[test]
    fn amd_s_topology_and_board_name_are_read() {
        let mut topology = [0; 24];
        (topology[0], topology[21], topology[22], topology[23]) = (1, 0xC3, 2, 1);
        let answer = |name| match name {
            cl::CL_DEVICE_TOPOLOGY_AMD => Ok(Info(topology.to_vec())),
            _ => Ok(Info(b"AMD Radeon RX 9070\0".to_vec())),
        };
        let read =
            Identity::named("gfx1201".into(), AMD).with_extensions(&["cl_amd_device_attribute_query".into()], answer);
        assert_eq!(
            (read.pci_address, read.board.as_str(), read.uuid),
            (Some([0xC3, 2, 1]), "AMD Radeon RX 9070", None)
        );
    }
}
