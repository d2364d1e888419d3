//! `NAME.onnx`: a region's Lyapunov function, and whether a state is in the region.

use super::VERSION;
use super::builder::Builder;
use crate::Status;
use crate::emit::RegionOfAttraction;
use crate::import::proto::Element;

impl RegionOfAttraction {
    pub fn to_onnx(&self) -> Vec<u8> {
        let mut onnx = Builder::new("region", self.domain.precision);
        let state = onnx.input("state", &self.states.iter().map(String::as_str).collect::<Vec<_>>());
        let state = onnx.reduce(&self.domain, state);
        let (inside, columns) = (onnx.confine(&self.domain, state).0, onnx.formula(&self.value, state));
        let (value, holds) = (onnx.sum(columns[0]), onnx.sum(columns[1]));
        let factors = [onnx.cast(holds, Element::Int64), onnx.integers(&[], [Status::Reaching as i64])];
        let status = onnx.op("Mul", &factors);
        let status = onnx.op("Mul", &[status, inside]);
        onnx.output("value", value, onnx.real, None);
        onnx.output("status", status, Element::Int64, None);
        onnx.finish(VERSION)
    }
}
