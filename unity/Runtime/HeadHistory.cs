using System.Collections.Generic;
using UnityEngine;

namespace EyetrackVR
{
    /// <summary>Keeps the last second of head poses, and interpolates between them.</summary>
    public sealed class HeadHistory
    {
        // The same limits as in the analysis of recordings (docs/world.md).
        public const double LongestGapS = 0.1;
        const float SnapTurnDeg = 15, FastestTurnDegS = 1000, TeleportM = 1, FastestMoveMS = 50;
        const double KeptS = 1;

        readonly List<HeadPose> poses = new List<HeadPose>();

        public void Add(HeadPose pose)
        {
            // Poses from the future are left by a step back of the clock.
            poses.RemoveAll(old => old.TimeS < pose.TimeS - KeptS || old.TimeS >= pose.TimeS);
            poses.Add(pose);
        }

        /// <summary>Gives the pose at a time, or false outside the history and across a gap or teleport.</summary>
        public bool TryGet(double timeS, out HeadPose pose)
        {
            pose = default(HeadPose);
            int next = poses.FindIndex(later => later.TimeS > timeS);
            if (next < 1 || !IsContinuous(poses[next - 1], poses[next]))
                return false;
            HeadPose before = poses[next - 1], after = poses[next];
            float share = (float)((timeS - before.TimeS) / (after.TimeS - before.TimeS));
            pose = new HeadPose(timeS, Vector3.Lerp(before.Position, after.Position, share),
                Quaternion.Slerp(before.Rotation, after.Rotation, share), before.Scale);
            return true;
        }

        static bool IsContinuous(HeadPose before, HeadPose after)
        {
            double stepS = after.TimeS - before.TimeS;
            float turnDeg = Quaternion.Angle(before.Rotation, after.Rotation);
            float moveM = (after.Position - before.Position).magnitude / before.Scale;
            return stepS <= LongestGapS
                && (turnDeg <= SnapTurnDeg || turnDeg <= FastestTurnDegS * stepS)
                && (moveM <= TeleportM || moveM <= FastestMoveMS * stepS);
        }
    }
}
