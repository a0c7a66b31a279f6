//! A sweep as JSON, and as the plain data that `report` lays out.

use std::fmt;

use itertools::Itertools;
use serde::ser::{Serialize, SerializeStruct, Serializer};
use spoolcast_report::sweep::{FlipView, RegionView, SweepView, SweptSetting, SweptValue};

use super::axis::number_and_unit;
use super::{Axis, Flip, Region, Sweep};

impl Sweep {
    /// One line for each point, with its settings, its cost and the number of its plan, from 1.
    pub fn csv(&self) -> String {
        self.view().csv()
    }

    /// The plan diagram, as SVG. Two settings give a map of plans and one of costs; one gives a curve over its plans.
    pub fn svg(&self) -> String {
        self.view().svg()
    }

    /// A page with the diagram, and the text under it.
    pub fn html(&self) -> String {
        self.view().html()
    }

    fn view(&self) -> SweepView<'_> {
        SweepView {
            x: self.x.view(),
            y: self.y.as_ref().map(Axis::view),
            objective: self.objective,
            costs: self.cost.iter().copied().collect(),
            plans: self.plan.iter().copied().collect(),
            regions: self.regions.iter().map(Region::view).collect(),
            flips: self.flips.iter().map(Flip::view).collect(),
        }
    }
}

impl Axis {
    fn view(&self) -> SweptSetting<'_> {
        SweptSetting { key: &self.key, values: self.values.iter().map(|text| swept_value(text)).collect() }
    }
}

impl Region {
    fn view(&self) -> RegionView<'_> {
        RegionView { points: self.points, differences: &self.differences }
    }
}

impl Flip {
    fn view(&self) -> FlipView<'_> {
        FlipView { values: [swept_value(&self.from), swept_value(&self.to)], plans: self.plans }
    }
}

fn swept_value(text: &str) -> SweptValue<'_> {
    SweptValue { text, number: number_and_unit(text) }
}

impl fmt::Display for Sweep {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.view().fmt(f)
    }
}

/// Grids are lists of rows.
impl Serialize for Sweep {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut fields = serializer.serialize_struct("Sweep", 7)?;
        fields.serialize_field("x", &self.x)?;
        fields.serialize_field("y", &self.y)?;
        fields.serialize_field("objective", &self.objective)?;
        fields.serialize_field("cost", &self.cost.rows().into_iter().map(|row| row.to_vec()).collect_vec())?;
        fields.serialize_field("plan", &self.plan.rows().into_iter().map(|row| row.to_vec()).collect_vec())?;
        fields.serialize_field("regions", &self.regions)?;
        fields.serialize_field("flips", &self.flips)?;
        fields.end()
    }
}
